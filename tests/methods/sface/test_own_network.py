"""`train --network`, and a gallery that uses the model."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from toy_networks import photo, write_embedder

from subface import DataFileError, Gallery, Recognizer


def write_toy_people(folder, people, photos=2):
    for who in people:
        (folder / f"toy {who}").mkdir(parents=True)
        for number in range(photos):
            pixels = photo((160, 160), (who, 40 + 3 * number, 40, 80 - 8 * number))
            Image.fromarray(pixels).save(folder / f"toy {who}" / f"{number}.png")


@pytest.mark.slow
def test_a_network_of_another_width_names_people_in_a_gallery(toys, run, tmp_path):
    write_embedder(tmp_path / "own.onnx", side=96, width=20, channels_last=True, black=-1, white=1)
    write_toy_people(tmp_path / "portraits", range(100, 124))
    write_toy_people(tmp_path / "people", range(3))
    run("train portraits --network own.onnx --output own.npz")
    run("enroll people.db people --method sface:model=own.npz")

    party = photo((620, 200), *((who, 30 + 150 * who, 50, 76) for who in range(4)))
    Image.fromarray(party).save("party.png")
    lines = run("identify people.db party.png --json").stdout.splitlines()
    assert [json.loads(line)["name"] for line in lines] == ["toy 0", "toy 1", "toy 2", None]

    # The model finds its network beside itself, and says so when that is gone.
    (tmp_path / "moved").mkdir()
    with Gallery.open("people.db") as gallery:
        before = gallery.recognizer.embed(gallery.recognizer.detect(party))
    shutil.copy("own.npz", "moved")
    shutil.move("own.onnx", "moved")
    moved = Recognizer("sface:model=moved/own.npz")
    assert before.shape == (4, 23)
    np.testing.assert_array_equal(moved.embed(moved.detect(party)), before)
    missing = pytest.raises(DataFileError, match=r"own\.onnx, which is missing")
    with Gallery.open("people.db") as gallery, missing:
        gallery.identify(party)
