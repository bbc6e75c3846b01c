"""The Python examples of the manual run as written."""

import re
from pathlib import Path

import numpy as np
import pytest
from face_stack import face_stack
from scenes import portraits, scene, write_people

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    "page",
    [
        "evaluation.md",
        "fitting.md",
        "graph-matching.md",
        "library.md",
        "methods.md",
        "migrating.md",
        "recognizer.md",
        "migrating-sklearn.md",
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = face_stack((32, 32))
    np.savez("faces.npz", images=images, labels=labels)
    write_people(tmp_path / "people")
    scene(portraits("Ada")[4]).save("photo.jpg")
    scene(portraits("Ada")[5]).save("ada1.jpg")
    scene(portraits("Ada")[6]).save("ada2.jpg")
    scene(portraits("Ada")[7], portraits("Eve")[0]).save("party.jpg")
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert examples
    namespace = {"images": images, "labels": labels}
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"{page}, example {number}", "exec"), namespace)
