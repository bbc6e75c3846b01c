import numpy as np
import pytest
from toy_networks import photo, write_detector, write_embedder

from subface.errors import DataFileError, NotEnoughDataError
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.methods.sface.embed import Signature
from subface.methods.sface.probe import probe


@pytest.fixture
def faces(detector):
    photos = (Photo(photo((200, 200), (who, 60, 60, 80))) for who in range(8))
    return [detector.detect(each, FaceSearch())[0] for each in photos]


@pytest.mark.parametrize(("black", "white"), [(0, 255), (-1, 1), (0, 1)])
@pytest.mark.parametrize("channels_last", [False, True])
def test_shapes_are_read_and_the_pixel_range_is_found(
    faces, detector, tmp_path, black, white, channels_last
):
    settings = {"channels_last": channels_last, "black": black, "white": white}
    path = write_embedder(tmp_path / "own.onnx", names=("x", "y"), side=96, width=20, **settings)
    embedder = probe(path, faces, detector)
    assert embedder.signature == Signature("x", "y", 20, 96, 96, **settings)
    vectors = embedder.embed(faces, detector).vectors
    assert vectors.shape == (8, 20)
    assert np.ptp(vectors, axis=0).min() > 0.1


def test_a_file_that_is_no_embedder_is_refused_with_the_reason(faces, detector, tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")
    (tmp_path / "empty.onnx").touch()
    write_detector(tmp_path / "detector.onnx")
    reasons = {
        "text": "is not an ONNX file",
        "empty": "takes nothing",
        "detector": "gives 12 vectors",
        "missing": "No such file",
    }
    for name, reason in reasons.items():
        with pytest.raises(DataFileError, match=rf"{name}\.onnx.*{reason}"):
            probe(tmp_path / f"{name}.onnx", faces, detector)
    with pytest.raises(NotEnoughDataError, match="two faces"):
        probe(write_embedder(tmp_path / "own.onnx"), faces[:1], detector)
