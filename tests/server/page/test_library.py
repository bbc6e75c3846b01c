"""Sorting a scanned photo library on the page."""

import io
import shutil

import pytest
from browsing import (
    PHONE,
    button,
    expect_news,
    fits_its_window,
    names,
    open_person,
    press,
    saying,
)
from photo_bytes import photo_of
from PIL import Image
from playwright.sync_api import expect

from subface.api.gallery import Gallery
from subface.library.results import PhotoMatch, PhotoPage, Suggestion

pytestmark = pytest.mark.slow


@pytest.fixture
def page(visit, server, library):
    return visit(server)


def faces_of(gallery, library, name):
    return [face.id for face in library.faces(person=gallery.person(name).id)]


def colour_of(image):
    expect(image).not_to_have_js_property("naturalWidth", 0)
    picture = Image.open(io.BytesIO(image.screenshot())).convert("RGB")
    return picture.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))


def test_groups_are_named_one_after_another_by_keyboard(page, gallery, library):
    sizes = [group.faces for group in library.groups(singles=False)]
    assert sizes[0] > sizes[1]
    expect(page.locator("#waiting .size")).to_contain_text([str(size) for size in sizes])
    fields = page.locator("#waiting input")
    press(page, fields.first, "C")
    page.keyboard.type("y\n")
    expect(page.locator("#roster bdi")).to_have_count(3)
    assert len(faces_of(gallery, library, "Cy")) >= sizes[0]
    expect(fields.first).to_be_focused()

    waiting = fields.count()
    page.keyboard.type("Bob\n")
    expect(fields).to_have_count(waiting - 1)
    page.keyboard.press("Control+z")
    expect_news(page, "Undid naming")
    expect(fields).to_have_count(waiting)
    assert names(gallery)["Bob"] == 3


def test_a_half_typed_name_stays_with_its_group(page, gallery, library):
    group, other = library.groups()[:2]
    field = page.get_by_label(f"Name for group {group.group}", exact=True)
    field.fill("C")
    library.ignore(group.covers[:1])
    expect(page.locator("#waiting .size").first).to_contain_text(str(group.faces - 1))
    page.keyboard.type("y")
    expect(field).to_have_value("Cy")
    library.ignore_group(group.group)
    expect(field).to_be_hidden()
    page.keyboard.type("ril")
    expect(page.get_by_label(f"Name for group {other.group}", exact=True)).to_be_empty()


def test_a_refused_name_stays_in_its_field(page, library):
    field = page.get_by_label(f"Name for group {library.groups()[0].group}", exact=True)
    field.fill("C" * 300)
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("from 1 to 200")
    expect(field).to_have_value("C" * 300)
    expect(field).to_be_focused()


def test_enter_takes_the_offered_name_and_a_new_one_is_chosen(page, gallery):
    page.locator("#waiting input").first.fill("Bo")
    page.keyboard.press("Enter")
    expect_news(page, "faces Bob")
    page.locator("#waiting input").first.fill("Bo")
    page.get_by_role("option", name="New person").click()
    expect(page.locator("#roster bdi")).to_have_count(3)
    assert names(gallery).keys() == {"Ada", "Bo", "Bob"}


def test_faces_that_joined_a_group_unseen_are_neither_named_nor_counted(page, library, photos):
    group = library.groups()[0]
    expect(page.locator("#waiting .size").first).to_contain_text(str(group.faces))
    page.route("**/api/revision?", lambda route: route.abort())
    expect(page.locator("#offline")).to_contain_text("No answer")
    (photos / "later.jpg").write_bytes(photo_of("Cy", number=7))
    library.scan()
    assert library.groups()[0].faces == group.faces + 1
    page.locator("#waiting input").first.fill("Cy")
    with page.expect_response("**/name?*"):
        page.keyboard.press("Enter")
    assert sum(face.confirmed for face in library.faces(person="Cy")) == group.faces


def test_a_double_click_ignores_one_group_and_not_the_next_as_well(page, library):
    first, second = library.groups()[:2]
    button(page, "Ignore this group").first.dblclick()
    expect_news(page, f"Ignored {first.faces} faces")
    assert library.groups()[0].group == second.group


def test_a_group_is_weeded_and_then_named(page, gallery, library):
    group = library.groups()[0]
    page.locator("#waiting li a").first.click()
    tiles = page.locator("#group .tiles li")
    expect(tiles).to_have_count(group.faces)
    for action in ("Not in this group", "Ignore"):
        tiles.last.locator(".tick").click()
        button(page.get_by_role("toolbar"), action).click()
    expect(tiles).to_have_count(group.faces - 2)
    page.get_by_label("Name for this group").fill("Cy")
    page.keyboard.press("Enter")
    expect(page.locator("#roster")).to_contain_text("Cy")
    (ignored,) = library.faces(ignored=True)
    assert ignored.id not in faces_of(gallery, library, "Cy")

    page.get_by_role("link", name="1 ignored face").click()
    page.locator("#ignored .tick").click()
    button(page, "Restore").click()
    expect_news(page, "Restored 1 ignored face")
    assert library.faces(ignored=True) == []


def test_several_faces_are_moved_or_rejected(page, gallery, library):
    before = faces_of(gallery, library, "Ada")
    tiles = open_person(page, "Ada")
    expect(tiles).to_have_count(len(before))
    tiles.nth(0).locator(".tick").click()
    tiles.nth(2).click(modifiers=["Shift"])
    tiles.nth(1).click()
    expect(page.get_by_role("toolbar")).to_contain_text("2 selected")
    button(page, "Not Ada").click()
    expect_news(page, "Rejected 2 faces as Ada")
    assert not {before[0], before[2]} & set(faces_of(gallery, library, "Ada"))
    expect(tiles.first).to_be_focused()
    moved = int(tiles.first.get_attribute("data-id"))
    page.keyboard.type(" m")
    page.get_by_role("combobox", name="Name", exact=True).fill("Bob")
    page.keyboard.press("Enter")
    expect_news(page, "Named 1 face Bob")
    assert moved in faces_of(gallery, library, "Bob")


def test_a_late_rejection_spares_a_face_that_has_become_someone_elses(page, gallery, library):
    tile = open_person(page, "Ada").first
    face, held = int(tile.get_attribute("data-id")), []
    page.route("**/reject?*", lambda route: held.append(route))
    tile.press(" ")
    with page.expect_request("**/reject?*"):
        tile.press("n")
    while not held:  # the route is told after the request's event
        page.wait_for_timeout(10)
    library.assign([face], "Bob")
    held[0].continue_()
    expect_news(page, "Rejected")
    assert face in faces_of(gallery, library, "Bob")


def test_photos_are_in_colour_open_at_full_size_and_outlast_their_drive(page, photos):
    tiles = open_person(page, "Ada")
    red, _, blue = colour_of(tiles.first.locator("img"))
    assert red > blue + 10
    press(page, tiles.first)
    viewer = page.locator("#viewer")
    expect(viewer.locator(".box.marked")).to_have_text("Ada")
    page.keyboard.press("ArrowRight")
    expect(viewer.locator("output")).to_contain_text("2 of")
    page.keyboard.press("Escape")
    # Closing the viewer goes back a step, which would cancel a reload.
    page.wait_for_function("() => history.state !== 'viewer'")

    shutil.rmtree(photos)
    page.reload()
    red, _, blue = colour_of(tiles.first.locator("img"))
    assert red > blue + 10
    tiles.first.click()
    expect(viewer).to_contain_text("Plug in its drive")


def test_two_people_are_found_together(page, gallery, library):
    both, either = (len(library.photos(["Ada", "Bob"], any=rule)) for rule in (False, True))
    assert 0 < both < either
    expect(page.locator("#roster bdi", has_text="Bob")).to_be_visible()
    page.get_by_label("Find a name").fill("ada and bob")
    page.keyboard.press("Enter")
    tiles = page.locator("#together .tiles li")
    expect(tiles).to_have_count(both)
    page.get_by_label("Any of them").check()
    expect(tiles).to_have_count(either)
    expect(page.locator("#together .totals")).to_have_text(saying("photos of Ada or Bob"))
    button(page, "Leave out Ada").click()
    expect(tiles).to_have_count(len(library.photos(["Bob"])))
    page.keyboard.type("ad\n")
    expect(tiles).to_have_count(either)
    assert "Ada" not in page.url, "the browser's history would keep the name"


def test_suggestions_are_answered_with_one_key(visit, server, gallery, library, monkeypatch):
    # Which faces come close depends on the model, so the test chooses them. The answers are real.
    ada, faces = gallery.person("Ada"), library.faces(person=gallery.person("Ada").id)[:4]
    asked = [Suggestion(face.id, face.photo, ada.id, ada.name, 0.2) for face in faces]

    def suggestions(self, **_):
        unanswered = {face.id for face in self.faces(person=ada.id) if not face.confirmed}
        return [one for one in asked if one.face in unanswered]

    monkeypatch.setattr(type(library), "suggestions", suggestions)
    page = visit(server)
    page.get_by_role("link", name="Review 4 suggestions").click()
    expect(page.locator("#review h2")).to_have_text(saying("Is this Ada?"))
    page.keyboard.type("nz")
    expect_news(page, "Undid rejecting")
    page.keyboard.type("ynxs")
    expect(page.locator("#review h2")).to_have_text("Nothing more to review")
    expect_news(page, "Ignored 1 face")
    confirmed = {face.id: face.confirmed for face in library.faces(person=ada.id)}
    assert [confirmed.get(face.id) for face in faces] == [True, None, None, False]
    assert [face.id for face in library.faces(ignored=True)] == [faces[2].id]


def test_a_person_with_very_many_photos_is_drawn_as_far_as_is_seen(page, library, monkeypatch):
    (real,) = library.faces(group=library.groups()[0].group, limit=1)
    many = tuple(PhotoMatch(real.photo, (number,)) for number in range(1000, 21_000))
    monkeypatch.setattr(
        type(library), "search", lambda _, query: PhotoPage(many[: query.limit], len(many), 0)
    )
    pictures = []
    page.on("request", lambda sent: "/picture" in sent.url and pictures.append(sent))
    tiles = open_person(page, "Ada")
    expect(tiles).to_have_count(120)
    expect(tiles.nth(20).locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert len(pictures) < 60
    tiles.last.scroll_into_view_if_needed()
    expect(tiles).to_have_count(240)
    tiles.last.press("Control+a")
    expect(page.get_by_role("toolbar")).to_contain_text("20,000 selected")


def test_on_a_phone(visit, server, gallery, library):
    def tap(target):
        target.tap()
        assert fits_its_window(page)

    page, before = visit(server, **PHONE), len(faces_of(gallery, library, "Bob"))
    tap(page.locator("#roster a", has_text="Bob"))
    tiles = page.locator("#person .tiles li")
    tap(tiles.first)
    tap(button(page, "Next photo"))
    tap(button(page.locator("#viewer"), "Close"))
    tap(tiles.first.locator(".tick"))
    tap(tiles.nth(1))
    expect(page.get_by_role("toolbar")).to_be_in_viewport(ratio=1)
    tap(button(page.get_by_role("toolbar"), "Ignore"))
    expect_news(page, "Ignored 2 faces")
    assert len(faces_of(gallery, library, "Bob")) == before - 2


def test_a_read_only_library_is_browsed_without_controls(visit, start, gallery, library):
    with Gallery.open(gallery.path, read_only=True) as opened:
        page = visit(start(opened)[0])
        expect(page.locator("#waiting li").first).to_be_visible()
        expect(page.locator("#waiting :is(input, button):visible")).to_have_count(0)
        open_person(page, "Ada").first.press(" ")
        expect(page.locator("#viewer")).to_be_visible()
        expect(page.get_by_role("toolbar")).to_be_hidden()
