import io
import shutil

from as_json import as_json
from PIL import Image

from subface.api.gallery import Gallery


def test_browsing_answers_as_the_library_does(api, gallery, library):
    ada, bob = gallery.person("Ada").id, gallery.person("Bob").id
    group = library.groups()[0].group
    for path, expected in {
        "people": library.people(),
        "groups?offset=1&limit=1": library.groups()[1:2],
        "suggestions": library.suggestions(),
        f"faces?person={ada}": library.faces(person=ada),
        f"faces?group={group}&limit=2": library.faces(group=group)[:2],
        f"photos?person={ada}&person={bob}": library.photos([ada, bob]),
        f"photos?person={ada}&person={bob}&any=true": library.photos([ada, bob], any=True),
    }.items():
        assert api.get(f"/api/library/{path}").json() == as_json(expected), path
    assert [api.get("/api/library").json()] == as_json([library.summary()])


def test_pictures_are_served_by_id_alone(api, library, photos):
    face = library.faces(group=library.groups()[0].group)[0]
    photo = f"/api/library/photos/{face.photo}"
    assert api.get(photo).json()["source"] == str(library.path(face.photo))
    response = api.get(f"{photo}/picture?side=100")
    picture = Image.open(io.BytesIO(response.content))
    assert (picture.mode, max(picture.size)) == ("RGB", 100)
    assert int(response.headers["Photo-Width"]) == face.size[0]
    for path in ("photos/999", "photos/999/picture", "faces/999"):
        assert api.get(f"/api/library/{path}").status_code == 404, path
    for path in (
        "photos/Cy-0.jpg/picture",
        f"faces/{2**70}",
        "photos/1/picture?side=99999",
    ):
        assert api.get(f"/api/library/{path}").status_code == 422, path

    shutil.rmtree(photos)
    assert "Plug in its drive" in api.get(f"{photo}/picture").json()["detail"]
    assert api.get(f"/api/library/faces/{face.id}").content == library.thumbnail(face.id)


def test_corrections_change_the_index(api, library):
    def post(route, body=None, **query):
        seen = api.get("/api/revision").json()
        response = api.post(f"/api/library/{route}", params=query, json=body).raise_for_status()
        assert api.get("/api/revision").json() != seen
        return response

    def ids(**which):
        return [face.id for face in library.faces(**which)]

    first, second = (group.group for group in library.groups()[:2])
    faces = ids(group=first) + ids(group=second)
    merged = post("groups/merge", {"groups": [first, second]}).json()
    assert sorted(ids(group=merged)) == sorted(faces)
    post("faces/ungroup", {"faces": faces[:1]})
    assert faces[0] not in ids(group=merged)
    post("faces/ignore", {"faces": faces[1:2]})
    assert ids(ignored=True) == faces[1:2]
    post("faces/restore", {"faces": faces[1:2]})
    assert ids(ignored=True) == []
    person = post(f"groups/{merged}/name", into="Cy").json()["person"]
    post("faces/assign", {"faces": faces[:1]}, into_person=person)
    assert faces[0] in ids(person=person)
    post("faces/reject", {"faces": faces[:1]})
    assert faces[0] not in ids(person=person)


def test_a_read_only_library_can_be_browsed_but_not_corrected(start, gallery, library):
    with Gallery.open(gallery.path, read_only=True) as opened:
        _, api = start(opened)
        (group,) = api.get("/api/library/groups?limit=1").json()
        assert api.post(f"/api/library/groups/{group['group']}/name?into=Cy").status_code == 403
        refused = api.post("/api/library/faces/ignore", json={"faces": group["covers"]})
        assert refused.status_code == 403
