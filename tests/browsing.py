"""What a user does on the page, for the tests in a browser."""

import re

import pytest
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}


def saying(text):
    """Matches this text although the page isolates the names in it from their sentence."""
    return re.compile("[\u2068\u2069]*".join(map(re.escape, text)).replace("/", "\\/"))


def button(within, text):
    return within.get_by_role("button", name=saying(text))


def choose(page, content, name="photo.jpg"):
    page.set_input_files("#files", {"name": name, "mimeType": "image/jpeg", "buffer": content})
    return page.get_by_role("article", name=name)


def open_person(page, name):
    """Go to a person's view, and give its tiles."""
    page.locator("nav").get_by_role("link", name="People").click()
    page.locator("#roster a", has_text=name).click()
    expect(page.locator("#person h2")).to_have_text(name)
    return page.locator("#person .tiles li")


def answer(page, text):
    button(page.locator("dialog[open]"), text).click()


def expect_news(page, news):
    expect(page.locator("#toasts")).to_contain_text(saying(news))


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def press(page, target, key="Enter"):
    """Reach a control with the Tab key alone, and press a key on it."""
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            page.keyboard.press(key)
            assert fits_its_window(page)
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the Tab key does not reach {target}")


def names(gallery):
    return {person.name: person.faces for person in gallery.people()}
