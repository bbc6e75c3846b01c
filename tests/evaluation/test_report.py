import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from face_stack import face_stack
from scenes import blank, write_people
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer

from subface import PCA, Recognizer, TwoDPCA, evaluate
from subface.evaluation.extraction import Extracted
from subface.evaluation.findings import milliseconds
from subface.evaluation.pictures import learned
from subface.evaluation.splits import random_split


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_complete_self_contained_and_keeps_names_as_text(tmp_path):
    images, labels = (part[::3] for part in face_stack(people=8))
    names = [f'<script>"Zoë" {{{{ {label} }}}}' for label in labels]
    methods = {"<script>": "pca", "b": "k2dpca", "c": "ebgm:size=24x30", "d": FunctionTransformer()}
    results = evaluate((images, names), methods, 1, splits=2, report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert '<script>"Zoë" {{' in page.text
    assert all(link.startswith("data:image/") for link in page.links)
    assert sum(link.startswith("data:image/svg") for link in page.links) == 4
    assert all(f"{100 * result.accuracy:.1f}" in page.text for result in results)
    for part in (
        "basis images",
        "rebuilt",
        "Graphs matched",
        "taken for",
        "(eigenfaces)",
        "width by",
    ):
        assert part in page.text


def test_the_default_recogniser_alone_still_gets_pictures(tmp_path):
    evaluate(face_stack((46, 56), people=3), splits=1, report=tmp_path / "r.html")
    assert "Eigenfaces of this set" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(("name", "estimator"), [("pca", PCA), ("2dpca", TwoDPCA)])
def test_the_reconstructions_shown_are_the_estimators_own(name, estimator):
    images, labels = face_stack()
    method, split = Recognizer(f"{name}:size=23x28").method, random_split(labels - 1, 2, 0)
    extracted = Extracted(method, images.reshape(130, -1), np.ones(130, bool), 0)
    training, test = split.training, split.test
    for count, shown in learned(extracted, labels - 1, split)[1].images[1:]:
        model = estimator(int(count)).fit(images[training])
        expected = model.inverse_transform(model.transform(images[test[:1]]))[0]
        expected = expected.clip(images[training].min(), images[training].max())
        np.testing.assert_allclose(shown, expected, atol=0.51)


@pytest.mark.parametrize("spec", ["2d2dpca:n_components=8x6", "ica:n_components=5"])
def test_unordered_components_end_in_the_estimators_own_reconstruction(spec):
    images, labels = face_stack()
    method, split = Recognizer(f"{spec},size=23x28").method, random_split(labels - 1, 2, 0)
    extracted = Extracted(method, images.reshape(130, -1), np.ones(130, bool), 0)
    model = clone(method.estimator).fit(images[split.training] * 1.0)
    expected = model.inverse_transform(model.transform(images[split.test[:1]]))[0]
    shown = learned(extracted, labels - 1, split)[1].images[-1][1]
    np.testing.assert_allclose(shown, expected.clip(images[split.training].min()), atol=0.51)


def test_the_page_opens_with_the_winner_and_its_margin(tmp_path):
    methods = {"Poor": "pca:n_components=1", "Good": "lda"}
    poor, good = evaluate(face_stack(), methods, 3, splits=2, report=tmp_path / "r.html")
    lead = 100 * (good.accuracy - poor.accuracy)
    assert (
        f"on the data\nGood is the most accurate at {100 * good.accuracy:.1f}%, {lead:.1f} points "
        "ahead of Poor; the lead is significant (p\u00a0<\u00a00.001)."
    ) in Page(tmp_path / "r.html").text


def test_the_files_that_failed_are_named(tmp_path):
    write_people(tmp_path / "people", photos=3)
    blank().save(tmp_path / "people/Ada/wall & door.png")
    (tmp_path / "people/Bob/cut.jpg").write_bytes(b"")
    evaluate(tmp_path / "people", train=2, splits=1, report=tmp_path / "r.html")
    failed = Page(tmp_path / "r.html").text.rpartition("Files that failed")[2]
    assert "cut.jpg: the file is empty" in failed
    assert "Ada/wall & door.png" in failed


def test_small_times_keep_three_digits():
    shown = [milliseconds(seconds) for seconds in (1.234e-6, 4.5e-4, 0.01234, 12.3456, 0)]
    assert shown == ["0.00123", "0.450", "12.3", "12,346", "0"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium")
def test_in_print_no_column_is_lost_and_charts_fit_a_page_with_their_legend(tmp_path):
    from playwright.sync_api import sync_playwright

    methods = {"W" * 70: "pca", **{f"a rather long name {n} " * 4: "2dpca" for n in range(5)}}
    methods |= {"gabor-k2dpca": "pca", "2dpca:distance=euclidean,n_components=10": "2dpca"}
    sizes = [2, 3, 4, 5, 6]
    evaluate(face_stack(people=4), methods, sizes, splits=1, report=tmp_path / "r.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # Within the margins: the width of A4 and the height of Letter, at 96 pixels an inch.
        page = browser.new_page(viewport={"width": 672, "height": 927})
        page.emulate_media(media="print")
        page.goto((tmp_path / "r.html").as_uri())
        boxes = "parts => parts.map(part => part.getBoundingClientRect().toJSON())"
        assert max(box["right"] for box in page.eval_on_selector_all("td, th", boxes)) <= 672
        lines = "words => words.map(word => [word.textContent, word.getClientRects().length])"
        words = page.eval_on_selector_all(".word", lines)
        assert {"gabor-k2dpca", "n_components=10"} <= {word for word, _ in words}
        assert {count for _, count in words} == {1}
        charts = page.eval_on_selector_all("section:has(.legend):has(.plots)", boxes)
        assert len(charts) == len(sizes) + 1
        assert max(box["height"] for box in charts) <= 927
