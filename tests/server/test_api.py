import io
import unicodedata

import pytest
from as_json import as_json
from photo_bytes import encoded, photo_of
from PIL import Image
from scenes import blank, portraits, scene

from benchmarks.server import crowd
from subface.api.gallery import Gallery


def test_identify_answers_as_the_library_does(api, gallery):
    photo = photo_of("Bob", "Cy", "Ada")
    faces = api.post("/api/identify", params={"top": 2}, content=photo).json()
    assert [face["name"] for face in faces] == ["Bob", None, "Ada"]
    assert faces == as_json(gallery.identify(photo, top=2))
    assert api.post("/api/detect", content=photo).json() == [face["box"] for face in faces]
    (nothing,) = api.post("/api/identify", content=encoded(blank())).json()
    assert nothing["status"] == "no_face"
    assert nothing.keys() == faces[0].keys()


def test_enroll_verify_and_remove(api, gallery):
    query, photo = {"name": "Cy", "face": 2}, photo_of("Ada", "Cy")
    first, again = (api.post("/api/enroll", params=query, content=photo) for _ in range(2))
    assert (first.status_code, first.json()["status"]) == (201, "enrolled")
    assert (again.status_code, again.json()["status"]) == (200, "duplicate")
    assert api.get("/api/people").json() == as_json(gallery.people())
    assert api.get("/api/faces?name=Cy").json() == as_json(gallery.faces("Cy"))
    assert api.get("/api/info").json()["faces"] == 7
    for shown in ("Cy", "Ada"):
        answer = api.post("/api/verify?name=Cy", content=photo_of(shown)).json()
        assert answer["match"] == (shown == "Cy")

    face = f"/api/faces/{first.json()['id']}"
    assert api.get(face).content == gallery.crop(first.json()["id"])
    assert api.delete(face).status_code == 204
    assert api.get(face).status_code == 404
    assert api.delete("/api/people?name=Bob").status_code == 204
    assert [person.name for person in gallery.people()] == ["Ada"]


def test_move_and_merge(api, gallery):
    def post(route, faces=None, **query):
        body = faces and {"faces": faces}
        return api.post(f"/api/{route}", params=query, json=body).raise_for_status()

    moved = api.patch("/api/faces/1?into=Cy").json()
    assert [face.id for face in gallery.faces("Cy")] == [moved]
    also = post("faces/move", [4, 5], name="Bob", into_person=gallery.person("Cy").id).json()
    assert [face.id for face in gallery.faces("Cy")] == [moved, *also]
    post("faces/remove", also, name="Cy")
    ada = post("people/merge", name="Cy", into="Ada").json()
    assert [ada] == as_json([gallery.person("Ada")])
    assert [(person.name, person.faces) for person in gallery.people()] == [("Ada", 3), ("Bob", 1)]


def test_a_change_by_id_and_revision_is_refused_once_the_person_has_changed(api, gallery):
    ada, seen = gallery.person("Ada"), api.get("/api/revision").json()
    gallery.rename("Ada", "Eve")
    assert api.get("/api/revision").json() != seen
    before = gallery.path.read_bytes()
    for line, query in [
        ("DELETE /api/people", {}),
        ("PATCH /api/people", {"new_name": "Cy"}),
        ("POST /api/people/merge", {"into": "Bob"}),
        ("POST /api/faces/move", {"into": "Bob"}),
        ("POST /api/faces/remove", {}),
    ]:
        shown = {"person": ada.id, "revision": ada.revision}
        response = api.request(*line.split(), params=shown | query, json={"faces": [1]})
        assert response.status_code == 409, line
    assert api.post("/api/faces/remove?name=Eve", json={"faces": [1, 4]}).status_code == 409
    assert gallery.path.read_bytes() == before

    enrol = {"params": {"person": ada.id}, "content": photo_of("Ada")}
    assert api.post("/api/enroll", **enrol).json()["name"] == "Eve"
    gallery.remove("Eve")
    assert api.post("/api/enroll", **enrol).status_code == 404


def test_any_name_works_in_every_route(api):
    names = ["AC/DC", "..", "../a\\b", 'O\'Neil "Jo"', "a+b&c=d?#%2F", "李小龍", "محمد", "Zoë 🙂"]
    for name in names:
        typed = {"name": unicodedata.normalize("NFD", name)}
        assert api.post("/api/enroll", params=typed, content=photo_of("Cy")).json()["name"] == name
        assert api.post("/api/identify", content=photo_of("Cy")).json()[0]["name"] == name
        assert api.post("/api/verify", params=typed, content=photo_of("Cy")).json()["match"]
        assert api.get("/api/faces", params=typed).json()[0]["name"] == name
        assert api.patch("/api/people", params=typed | {"new_name": name * 2}).status_code == 204
        assert api.delete("/api/people", params={"name": name * 2}).status_code == 204
    assert len(api.get("/api/people").json()) == 2


def test_bad_requests_say_why_and_change_nothing(api, gallery):
    ada, before = photo_of("Ada"), gallery.path.read_bytes()
    for line, body, status, cause in [
        ("POST /api/enroll", ada, 422, "Give either name, or an id as person"),
        ("POST /api/enroll?name=+", ada, 422, "from 1 to 200"),
        ("POST /api/enroll?name=a%00", ada, 422, "control character"),
        ("POST /api/enroll?name=Jos%E9", ada, 400, "UTF-8"),
        ("POST /api/enroll?name=Cy", encoded(blank()), 422, "no face found. Try min_face"),
        ("POST /api/enroll?name=Cy", photo_of("Dee", "Eve"), 422, "face=largest"),
        ("POST /api/enroll?name=Cy&face=2", ada, 422, "no face number 2"),
        ("POST /api/identify", b"", 422, "empty"),
        ("POST /api/identify", b"plain text, and no photo at all", 422, "not a photo"),
        ("POST /api/preview", ada[:900], 422, "cut short"),
        ("POST /api/identify?top=0", ada, 422, "top must be"),
        ("POST /api/identify?false_alarms=nan", ada, 422, "false_alarms"),
        ("POST /api/identify?false_alarms=1e-320", ada, 422, "false_alarms"),
        ("POST /api/identify?false_alarm=0.1", ada, 422, "false_alarm: Extra"),
        ("POST /api/identify?face=left", ada, 422, "face must be"),
        (f"POST /api/identify?min_face={10**400}", ada, 422, "min_face"),
        ("POST /api/verify?name=Adda", ada, 404, "people.db has nobody called 'Adda'"),
        ("POST /api/verify?name=Ada", encoded(blank()), 422, "no face found"),
        ("PATCH /api/people?name=Ada&new_name=Bob", None, 409, "already has someone"),
        ("DELETE /api/people", None, 422, "Give either name"),
        ("DELETE /api/people?name=Ada&person=2", None, 422, "Give either name"),
        ("DELETE /api/people?name=Ada&revision=1", None, 422, "revision goes with person"),
        (f"DELETE /api/people?person={2**70}", None, 404, "any more"),
        ("POST /api/people/merge?name=Ada", None, 422, "Give either into"),
        ("POST /api/people/merge?name=Ada&into=Ada", None, 422, "same person"),
        ("POST /api/people/merge?name=Ada&into=Cy", None, 404, "nobody called"),
        ("PATCH /api/faces/99?into=Bob", None, 404, "has no face"),
        ("POST /api/faces/remove?name=Ada", None, 422, "body: Field required"),
        ("DELETE /api/people?name=Ada&id=1", None, 422, "id: Extra"),
        ("DELETE /api/people?name=Cy", None, 404, "nobody called"),
        (f"DELETE /api/faces/{2**70}", None, 404, "has no face"),
        ("GET /api/faces/one", None, 422, "integer"),
        ("GET /api/identify", None, 405, "Not Allowed"),
    ]:
        response = api.request(*line.split(), content=body)
        assert response.status_code == status, line
        assert cause in response.json()["detail"], line
    assert api.post("/api/identify", files={"photo": ada}).status_code == 415
    assert gallery.path.read_bytes() == before


def test_a_read_only_gallery_answers_but_refuses_changes(gallery, start):
    with Gallery.open(gallery.path, read_only=True) as opened:
        _, api = start(opened)
        assert api.post("/api/identify", content=photo_of("Ada")).json()[0]["name"] == "Ada"
        assert api.post("/api/enroll?name=Cy", content=photo_of("Cy")).status_code == 403
        assert api.delete("/api/people?name=Ada").status_code == 403


def test_the_servers_false_alarm_rate_is_only_a_default(gallery, start):
    _, api = start(gallery, false_alarms=0.001)
    for query, rate in [("", 0.001), ("?false_alarms=0.1", 0.1)]:
        (face,) = api.post(f"/api/identify{query}", content=photo_of("Ada")).json()
        assert face["threshold"] == gallery.info(false_alarms=rate).threshold


def test_preview_is_upright_small_and_without_metadata(api):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = scene(portraits("Ada")[0]).resize((8000, 2000))
    response = api.post("/api/preview", content=encoded(sideways, exif=exif, comment="home"))
    assert (response.headers["Photo-Width"], response.headers["Photo-Height"]) == ("2000", "8000")
    picture = Image.open(io.BytesIO(response.content))
    assert picture.size == (400, 1600)
    assert not picture.info.keys() & {"exif", "comment"}


def test_openapi_describes_every_route(api):
    described = api.get("/openapi.json").json()
    routes = {r["operationId"]: r for path in described["paths"].values() for r in path.values()}
    assert routes.keys() >= {"enroll", "identify", "verify", "people", "faces", "rename", "remove"}
    assert all(route["description"] and route["security"] for route in routes.values())
    assert "application/octet-stream" in routes["enroll"]["requestBody"]["content"]
    assert {api.get(path).status_code for path in ("/docs", "/redoc")} == {404}


@pytest.mark.slow
def test_sixteen_clients_see_no_error_and_lose_nothing(tmp_path, start):
    with Gallery.create(tmp_path / "crowd.db") as gallery:
        server, _ = start(gallery, jobs=4)
        tally = crowd(server.url, server.token, rounds=2)
    assert tally.errors == []
    assert len(tally.enrolled) == 32
    assert tally.lost(gallery.path) == 0


def test_a_name_is_taken_away_and_that_is_undone_by_its_id(api, gallery):
    earlier = api.get("/api/undo").json()
    assert api.post("/api/people/unname?name=Ada").status_code == 200
    assert [person.name for person in gallery.people()] == ["Bob"]
    assert api.post("/api/undo", params={"change": earlier["id"]}).status_code == 409
    assert api.post("/api/undo").json()["description"] == "taking the name Ada away"
    assert gallery.person("Ada").faces == 3
    assert [api.get("/api/erasure?name=Ada").json()] == as_json([gallery.preview_remove("Ada")])
    assert api.get("/api/erasure?face=1&face=2").json()["enrolled"] == 2
    api.delete("/api/people?name=Ada")
    assert api.get("/api/undo").json() is None


def test_a_request_that_is_meant_for_another_gallery_is_refused(api, gallery):
    assert api.delete("/api/faces/1", headers={"Subface-Gallery": "other"}).status_code == 412
    own = {"Subface-Gallery": gallery.identity}
    assert api.delete("/api/faces/1", headers=own).status_code == 204
