"""What `Recognizer` offers a program: batches, confidences and the program's own boxes."""

import pickle
from itertools import count, islice

import numpy as np
import pytest
from scenes import portraits, scene

from subface import InputError, PhotoError, Recognizer

ADA, BOB = portraits("Ada")[0], portraits("Bob")[0]
PAIR = scene(ADA, BOB)


@pytest.fixture(scope="module", params=["gabor-k2dpca", "sface"])
def recognizer(request):
    if request.param == "sface":
        request.getfixturevalue("data")
    return Recognizer(request.param)


def scaled(box, share, down=0.0):
    x, y, width, height = box
    return (
        x + width * (1 - share) / 2,
        y + height * ((1 - share) / 2 + down),
        width * share,
        height * share,
    )


@pytest.mark.parametrize(("share", "down"), [(1, 0), (0.72, 0.08), (1.4, -0.1)])
def test_boxes_of_any_convention_give_the_detected_faces_in_their_order(recognizer, share, down):
    found = recognizer.detect(PAIR)[::-1]
    boxes = [scaled(face.box, share, down) for face in found]
    given = recognizer.detect(PAIR, boxes=boxes)
    scores = recognizer.similarity(recognizer.embed(given), recognizer.embed(found))
    assert scores.diagonal().min() > 0.7
    for face, box, expected in zip(given, boxes, found, strict=True):
        x, y, width, height = box
        assert face.box == pytest.approx((x, max(y, 0), width, height + min(y, 0)), abs=1)
        near = pytest.approx(expected.landmarks["left_eye"], abs=0.06 * expected.box[2])
        assert face.landmarks["left_eye"] == near
        assert 0.5 < face.confidence <= 1


def test_a_box_on_nothing_gives_a_face_that_matches_nobody(recognizer):
    photo = np.array(PAIR.convert("L"))
    photo[:30, :60] = np.random.default_rng(0).integers(0, 256, (30, 60))
    empty = recognizer.detect(photo, boxes=np.array([(0, 0, 30, 30), (30, 0, 30, 30)]))
    assert [face.confidence < 0.5 for face in empty] == [True, True]
    vectors = recognizer.embed(empty + recognizer.detect(photo))
    assert recognizer.similarity(vectors[:1], vectors[1:]).max() < recognizer.threshold()
    assert recognizer.detect(photo, boxes=[]) == []


@pytest.mark.parametrize(
    "boxes",
    [(1, 2, 30, 40), [(1, 2, 3)], [(0, 0, np.nan, 9)], "box", [(5000, 0, 50, 50)], [(9, 9, -5, 5)]],
)
def test_bad_boxes_are_refused(boxes):
    with pytest.raises(InputError, match=r"\(x, y, width, height\)"):
        Recognizer().detect(PAIR, boxes=boxes)


def test_boxes_are_not_mixed_with_a_search():
    with pytest.raises(InputError, match="`boxes`"):
        Recognizer().detect(PAIR, boxes=[(0, 0, 50, 50)], face="largest")


@pytest.mark.parametrize("cropped", [False, True])
def test_confidence_is_the_detectors_and_survives_pickling(recognizer, cropped):
    (face,) = recognizer.detect(ADA if cropped else scene(ADA), cropped=cropped)
    assert 0.8 < face.confidence < 1
    assert pickle.loads(pickle.dumps(face)).confidence == face.confidence


def test_a_batch_gives_what_detect_gives_in_order():
    recognizer, photos = Recognizer(), [PAIR, np.zeros((60, 60), np.uint8), scene(BOB)]
    expected = [[face.box for face in recognizer.detect(photo)] for photo in photos]
    assert [[face.box for face in faces] for faces in recognizer.detect_each(photos)] == expected
    assert [len(boxes) for boxes in expected] == [2, 0, 1]


def test_a_batch_may_be_endless_and_reuse_one_array():
    picture = np.array(scene(ADA))
    frame = picture.copy()

    def frames():
        for number in count():
            frame[:] = picture * (number % 2)
            yield frame

    found = Recognizer().detect_each(frames(), jobs=2)
    assert [len(faces) for faces in islice(found, 4)] == [0, 1, 0, 1]


def test_an_unreadable_photo_is_raised_in_its_turn_or_reported():
    photos, errors = [scene(ADA), "missing.jpg", scene(BOB)], []
    found = Recognizer().detect_each(photos)
    assert len(next(found)) == 1
    with pytest.raises(PhotoError, match=r"missing\.jpg"):
        next(found)
    assert list(map(len, Recognizer().detect_each(photos, on_error=errors.append))) == [1, 0, 1]
    assert [type(error) for error in errors] == [PhotoError]
    with pytest.raises(InputError, match="list of photos"):
        Recognizer().detect_each("party.jpg")


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("data:image/jpeg;base64," + "QUJD" * 22_500, "Give the photo's bytes"),
        ("QUJD" * 22_500, "Check the path"),
        ("a line of some file\n" * 5000, "Check the path"),
    ],
    ids=["data URL", "base64", "text"],
)
def test_an_error_quotes_little_of_a_huge_input(text, remedy):
    with pytest.raises(PhotoError, match=remedy) as raised:
        Recognizer().detect(text)
    assert len(str(raised.value)) < 400
