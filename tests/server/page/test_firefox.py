"""The guide's whole way, in Firefox and by keyboard."""

import os
import shutil
from zipfile import ZipFile

import pytest

from subface import Gallery

webdriver = pytest.importorskip("selenium.webdriver")
waiting = pytest.importorskip("selenium.webdriver.support.wait")
Keys = webdriver.Keys
pytestmark = pytest.mark.slow


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program or not (driver := shutil.which("geckodriver")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_from_a_folder_to_a_download(firefox, start, photos, tmp_path):
    def wait(condition):
        return waiting.WebDriverWait(firefox, 60, 0.1).until(lambda _: condition())

    def shown(selector, text=""):
        script = """return [...document.querySelectorAll(arguments[0])]
            .find(one => one.checkVisibility() && one.textContent.includes(arguments[1]))"""
        return wait(lambda: firefox.execute_script(script, selector, text))

    with Gallery.create(tmp_path / "family.db") as gallery:
        firefox.get(start(gallery, photos, offer_sface=True)[0].link)
        shown("#offer button", "Keep the default").send_keys(Keys.ENTER)
        shown("#scan", "Scanned")
        shown("#library-totals", "16 photos")
        shown("#waiting input").send_keys("Cy", Keys.ENTER)
        shown("#undo").send_keys(Keys.ENTER)
        shown("#news", "Undid naming")
        shown("#waiting input").send_keys("Kim", Keys.ENTER)
        shown("#roster a", "Kim").send_keys(Keys.ENTER)
        shown("#person .tiles li").send_keys(Keys.ENTER)
        shown("#viewer .box.marked", "Kim")
        firefox.back()
        shown("#person [name=since]").send_keys("2015", Keys.TAB, "2018")
        shown("#person .download").send_keys(Keys.ENTER)
        archive = tmp_path / "photos.zip"
        wait(lambda: archive.exists() and archive.stat().st_size)
        years = [int(name[:4]) for name in ZipFile(archive).namelist()]
        assert len(years) > 1
        assert 2015 <= min(years) <= max(years) <= 2018
        assert [person.name for person in gallery.people()] == ["Kim"]
