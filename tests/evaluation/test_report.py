from html.parser import HTMLParser

import numpy as np
import pytest
from face_stack import face_stack
from sklearn.preprocessing import FunctionTransformer

from subface import PCA, TwoDPCA, evaluate
from subface.evaluation.dataset import DataSet
from subface.evaluation.pictures import learned
from subface.evaluation.protocol import split
from subface.evaluation.running import plan
from subface.recognizer.methods import parse_method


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
    images, labels = face_stack(people=8)
    names = [f'<script>"Zoë" {{{{ {label} }}}}' for label in labels]
    methods = ["pca", "k2dpca", "ebgm:size=24x30", FunctionTransformer()]
    results = evaluate((images, names), methods, 1, splits=2, report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert '<script>"Zoë" {{' in page.text
    assert all(link.startswith("data:image/") for link in page.links)
    assert sum(link.startswith("data:image/svg") for link in page.links) == 4
    assert all(f"{100 * result.accuracy:.1f}" in page.text for result in results)
    for part in ("basis images", "rebuilt", "Graphs matched", "taken for"):
        assert part in page.text


def test_the_default_recogniser_alone_still_gets_pictures(tmp_path):
    evaluate(face_stack((46, 56), people=3), splits=1, report=tmp_path / "r.html")
    assert "Eigenfaces of this set" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(("name", "estimator"), [("pca", PCA), ("2dpca", TwoDPCA)])
def test_the_reconstructions_shown_are_the_estimators_own(name, estimator):
    images, labels = face_stack()
    (trial,) = plan(
        DataSet((images, labels), None, True, 1), [parse_method(name)], [2], None, False
    )
    training, test = split(trial.people, 2, 0)
    for count, shown in learned(trial)[1].images[1:]:
        model = estimator(int(count)).fit(images[training])
        expected = model.inverse_transform(model.transform(images[test[:1]]))[0]
        np.testing.assert_allclose(shown, expected, atol=1e-2)
