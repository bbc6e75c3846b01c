"""Finding, renaming, merging and removing enrolled people."""

import pytest
from browsing import answer, button, choose, expect_news, names, open_person, press, saying
from photo_bytes import photo_of
from playwright.sync_api import expect

from subface.api.gallery import Gallery

pytestmark = pytest.mark.slow


def test_search_ignores_spelling_and_the_order_of_words(page, gallery):
    enrolled = ["Pat O\u2019Neil", "Søren", "Bob Smith", "Łukasz Groß", "Zoë", "李小龍"]
    for number, name in enumerate(enrolled):
        gallery.enroll(name, photo_of("Cy", number=number))
    page.get_by_role("link", name="People").click()
    typed = ["o'neil", "soren", "smith bob", "gross, lukasz", "ZOE", "小龍", "oneil"]
    for text, name in zip(typed, enrolled * 2, strict=False):
        page.get_by_label("Find a name").fill(text)
        expect(page.locator("#roster bdi")).to_have_text([name])
    page.get_by_label("Find a name").fill("nobody")
    expect(page.get_by_text("Nobody has that name")).to_be_visible()


def test_rename_merge_and_remove(page, gallery):
    open_person(page, "Ada")
    for name in ("Eve", "Bob"):
        button(page, "Rename").click()
        page.get_by_role("combobox", name="Name", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#person h2")).to_have_text("Eve")
    expect(page.get_by_role("alertdialog")).to_contain_text(saying("Merge Eve into Bob?"))
    answer(page, "Cancel")
    button(page, "Merge").click()
    page.get_by_role("combobox", name="Name", exact=True).fill("b")
    page.get_by_role("option", name="Bob").click()
    expect_news(page, "Merged Eve into Bob")
    assert names(gallery) == {"Bob": 6}
    open_person(page, "Bob")
    button(page, "Erase").click()
    expect(page.get_by_role("alertdialog")).to_contain_text("6 enrolled faces")
    answer(page, "Erase")
    expect_news(page, "Erased Bob")
    assert names(gallery) == {}


@pytest.mark.parametrize("pause", [0, 700], ids=["quick", "slow"])
def test_a_double_click_does_not_answer_the_question_that_it_raises(page, gallery, pause):
    open_person(page, "Ada").first.click()
    button(page.get_by_role("toolbar"), "Erase").click()
    question = page.get_by_role("alertdialog")
    expect(question).to_be_visible()
    for text in ("Erase", "Cancel"):
        page.clock.fast_forward(pause)
        place = button(question, text).bounding_box()
        page.mouse.move(place["x"] + 9, place["y"] + 9)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        expect(question).to_be_visible()
    assert names(gallery) == {"Ada": 3, "Bob": 3}


def test_a_view_follows_changes_made_elsewhere_and_withdraws_its_question(page, gallery):
    tiles = open_person(page, "Ada")
    button(page, "Erase").click()
    expect(page.get_by_role("alertdialog")).to_contain_text("3 enrolled faces")
    gallery.enroll("Ada", photo_of("Ada"))
    expect(page.locator("#error")).to_contain_text("nothing was done")
    expect(page.get_by_role("alertdialog")).to_be_hidden()
    expect(tiles).to_have_count(4)
    gallery.remove("Ada")
    expect(page.locator("#roster bdi")).to_have_text(["Bob"])


@pytest.mark.parametrize("meanwhile", ["gains a face", "swaps names", "is enrolled anew"])
def test_a_removal_holds_only_for_the_person_as_they_were_shown(page, gallery, meanwhile):
    open_person(page, "Ada")
    button(page, "Erase").click()
    held = []
    page.route("**/api/people?person=*", lambda route: held.append(route))
    with page.expect_request(lambda request: request.method == "DELETE"):
        answer(page, "Erase")
    while not held:  # the route is told after the request's event
        page.wait_for_timeout(10)
    if meanwhile == "swaps names":
        gallery.rename("Ada", "Eve")
        gallery.rename("Bob", "Ada")
    else:
        if meanwhile == "is enrolled anew":
            gallery.remove("Ada")
        gallery.enroll("Ada", photo_of("Ada"))
    before = names(gallery)
    held[0].continue_()
    expect(page.locator("#error")).not_to_be_empty()
    expect(page.locator("#news")).not_to_contain_text("Erased")
    assert names(gallery) == before


def test_by_keyboard_at_phone_width(page, gallery):
    page.set_viewport_size({"width": 320, "height": 640})
    with page.expect_file_chooser() as chooser:
        press(page, button(page, "Choose photos"))
    chooser.value.set_files({"name": "x" * 99, "mimeType": "image/jpeg", "buffer": photo_of("Cy")})
    press(page, page.get_by_label("Name for face 1"), "W")
    page.keyboard.type("W" * 60 + "\n")
    expect(page.locator(".face")).to_contain_text("Enrolled as")
    press(page, page.get_by_role("link", name="People"))
    press(page, page.locator("#roster a", has_text="Bob"))
    press(page, page.get_by_role("option", name="Face 1"), "ArrowRight")
    page.keyboard.type(" r")
    press(page, button(page.get_by_role("alertdialog"), "Erase"))
    expect_news(page, "Erased 1 face")
    expect(page.get_by_role("option", name="Face 3")).to_be_focused()
    page.keyboard.type(" m")
    press(page, page.get_by_role("combobox", name="Name", exact=True), "W")
    expect(page.locator("#offers li")).to_have_count(2)
    page.keyboard.press("Enter")
    expect_news(page, "Moved 1 face")
    assert [face.id for face in gallery.faces("Bob")] == [4]
    assert names(gallery)["W" * 61] == 2


def test_a_read_only_gallery_offers_no_change(visit, start, gallery):
    with Gallery.open(gallery.path, read_only=True) as opened:
        page = visit(start(opened)[0])
        expect(page.get_by_text("Read-only")).to_be_visible()
        card = choose(page, photo_of("Ada", "Cy"))
        expect(card.locator(".box")).to_have_text(["Ada", "Unknown 2"])
        expect(card.locator("ol :is(button, input):visible")).to_have_count(0)
        open_person(page, "Ada").first.click()
        expect(page.locator("#person button:visible")).to_have_count(0)
