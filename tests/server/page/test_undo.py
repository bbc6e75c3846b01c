"""Every act takes effect at once, and the gallery undoes it."""

import pytest
from browsing import PHONE, answer, button, choose, expect_news, names, open_person, saying
from photo_bytes import photo_of
from playwright.sync_api import expect

from subface.api.gallery import Gallery
from subface.server import Server

pytestmark = pytest.mark.slow


def merge_into(page, name):
    button(page, "Merge").click()
    page.get_by_role("combobox", name="Name", exact=True).fill(name)
    page.keyboard.press("Enter")
    expect_news(page, "Merged")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_merge_is_stored_at_once_and_undone_after_a_reload(visit, server, gallery, device):
    page = visit(server, **device)
    open_person(page, "Ada")
    merge_into(page, "Bob")
    assert names(gallery) == {"Bob": 6}
    page.reload()
    button(page, "Undo merging Ada into Bob").click()
    if device:
        answer(page, "Undo")
    expect_news(page, "Undid merging")
    assert names(gallery) == {"Ada": 3, "Bob": 3}


def test_a_faces_undo_never_touches_a_later_merge(page, gallery):
    card = choose(page, photo_of("Ada"))
    button(card, "Add this face").click()
    expect(button(card, "Undo")).to_be_visible()
    gallery.enroll("Cy", photo_of("Cy"))
    page.route("**/api/revision?", lambda route: route.abort())
    gallery.merge("Cy", "Bob")
    card.locator(".undo").dispatch_event("click")
    expect(page.locator("#error")).to_contain_text("nothing was undone")
    assert names(gallery) == {"Ada": 4, "Bob": 4}
    page.unroute("**/api/revision?")
    expect(button(card, "Undo")).to_be_hidden()


def test_z_undoes_and_no_search_is_left_when_the_person_searched_for_has_gone(page, gallery):
    page.get_by_role("link", name="People").click()
    expect(page.locator("#roster bdi")).to_have_text(["Ada", "Bob"])
    page.get_by_label("Find a name").fill("Ada")
    expect(page.locator("#roster bdi:visible")).to_have_text(["Ada"])
    page.keyboard.press("Enter")
    button(page, "Take name away").click()
    expect_news(page, "Took the name Ada away")
    expect(page.locator("#roster bdi")).to_have_text(["Bob"])
    page.keyboard.press("z")
    expect(page.locator("#roster bdi")).to_have_text(["Ada", "Bob"])
    expect(page.get_by_label("Find a name")).to_be_empty()
    assert names(gallery) == {"Ada": 3, "Bob": 3}


def test_a_name_is_taken_away_or_erased_with_what_the_question_says(visit, server, library):
    page, before = visit(server), library.summary()
    faces = len(library.faces(person="Ada"))
    open_person(page, "Ada")
    button(page, "Take name away").click()
    expect(page.locator("#waiting .size")).to_have_count(before.groups - before.singles + 1)
    page.locator("#undo").click()
    expect_news(page, "Undid")
    open_person(page, "Ada")
    button(page, "Erase").click()
    goes = f"the name Ada, 3 enrolled faces and {faces} faces in {faces} photos"
    expect(page.get_by_role("alertdialog")).to_contain_text(saying(goes))
    answer(page, "Erase")
    expect_news(page, "Erased Ada")
    expect(button(page, "Undo")).to_have_count(0)
    assert library.summary().faces == before.faces - faces


def test_someone_whose_last_face_is_rejected_stays(visit, server, library):
    library.assign(faces := library.groups()[0].covers[:1], "Cy")
    library.reject(faces)
    page = visit(server)
    expect(page.locator("#roster a", has_text="Cy")).to_contain_text("No faces")
    open_person(page, "Cy")
    expect(page.get_by_text("No face is enrolled")).to_be_visible()


def test_an_old_card_changes_nothing_in_another_gallery(visit, gallery, tmp_path):
    with Server(gallery, port=0) as first:
        page = visit(first)
        card = choose(page, photo_of("Ada"))
        button(card, "Add this face").click()
        expect(button(card, "Undo")).to_be_visible()
        page.route("**/api/revision?", lambda route: route.abort())
    port = int(first.url.rpartition(":")[2])
    with Gallery.create(tmp_path / "other.db") as other:
        while not (last := other.last_change()) or last.id < gallery.last_change().id:
            other.enroll("Cy", photo_of("Cy", number=last.id if last else 0))
        before = names(other)
        with Server(other, port=port, token=first.token):
            button(card, "Undo").click()
            expect(page.locator("#error")).to_contain_text("another gallery, other.db")
            expect(card).to_have_count(0)
            assert names(other) == before
