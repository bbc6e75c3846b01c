import pytest
from browsing import names
from photo_bytes import photo_of
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_token_leaves_the_address_and_stays_in_its_tab(page, server):
    assert page.url == f"{server.url}/#identify"
    page.goto(f"{server.url}/#people")
    page.reload()
    expect(page.locator("#roster bdi")).to_have_text(["Ada", "Bob"])
    bare = page.context.new_page()
    bare.goto(server.url)
    expect(bare.get_by_text("Open the link from your terminal")).to_be_visible()
    bare.goto(server.link)
    expect(bare.get_by_text("Drop photos here")).to_be_visible()


def test_another_site_in_the_browser_can_neither_read_nor_change(page, server, gallery, other_site):
    address, heard = other_site
    other = page.context.new_page()
    other.goto(address)
    outcomes = other.evaluate(
        """async ([url, photo]) => {
            const picture = new Image();
            picture.src = `${url}/api/faces/1`;
            const body = new Uint8Array(photo);
            return (await Promise.allSettled([
                picture.decode(),
                fetch(`${url}/api/people`, {credentials: "include"}),
                fetch(`${url}/api/people?name=Ada`, {method: "DELETE", credentials: "include"}),
                fetch(`${url}/api/enroll?name=Cy`, {method: "POST", mode: "no-cors", body}),
            ])).map(outcome => outcome.status);
        }""",
        [server.url, list(photo_of("Cy"))],
    )
    assert outcomes == ["rejected"] * 4
    assert names(gallery) == {"Ada": 3, "Bob": 3}
    assert server.token not in "".join(heard)
    assert other.goto(server.url.replace("127.0.0.1", "rebound.test")).status == 403
