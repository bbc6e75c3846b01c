import hashlib
from fractions import Fraction

import cv2
import pytest
from clips import frame, shot, write_clip
from scenes import portraits, scene

from subface import Gallery, InputError, PhotoError

ADA, BOB, DEE = (portraits(name)[4] for name in ("Ada", "Bob", "Dee"))


@pytest.fixture
def empty(tmp_path):
    with Gallery.create(tmp_path / "own.db") as gallery:
        yield gallery


def test_a_video_enrols_a_few_frames_once(run, tmp_path):
    clip = write_clip("bob.mp4", [one for path in portraits("Bob")[:8] for one in shot(path, 0.4)])
    assert "Added 5 faces" in run("enroll own.db bob.mp4 --name Bob").stdout
    assert "Added 0 faces" in run("enroll own.db bob.mp4 --name Bob").stdout
    with Gallery.open("own.db") as gallery:
        assert [one.name for one in gallery.identify(scene(portraits("Bob")[9], DEE))] == [
            "Bob",
            None,
        ]
        hashes = {face.source_hash for face in gallery.faces("Bob")}
    assert hashes == {hashlib.sha256(clip.read_bytes()).hexdigest()}


def test_a_folder_of_videos_is_enrolled_like_one_of_photos(run, tmp_path):
    (tmp_path / "class/Bob").mkdir(parents=True)
    for file, face in {"Ada_1": ADA, "Bob/VID_0001": BOB, "VID_20270104": DEE}.items():
        write_clip(f"class/{file}.mp4", shot(face, 0.4))
    assert "VID_20270104.mp4: its file name is not" in run("enroll own.db class").stderr
    assert "Added 0 faces" in run("enroll own.db class/Bob --name Bob").stdout
    with Gallery.open("own.db") as gallery:
        assert [one.name for one in gallery.identify(scene(ADA, BOB, DEE))] == ["Ada", "Bob", None]


def test_a_film_that_is_of_no_use_fails_only_if_it_was_named(run, tmp_path):
    (folder := tmp_path / "class/Ada").mkdir(parents=True)
    scene(ADA).save(folder / "1.jpg")
    write_clip(folder / "long.mp4", shot(None, 0.2), rate=Fraction(1, 100))
    (folder / "torn.mp4").write_bytes(b"torn")
    for source in ("class", "class/Ada --name Ada"):
        remarks = run(f"enroll own.db {source}").stderr
        assert (remarks.count("Skipped"), remarks.count("long.mp4")) == (2, 1)
        assert "longer than 5 minutes" in remarks
    run("enroll own.db class/Ada/1.jpg ./class/Ada/long.mp4 --name Ada", 2)


def test_numbered_videos_of_different_people_are_not_taken_for_one(empty, tmp_path):
    for number, face in enumerate((ADA, BOB), 1):
        write_clip(tmp_path / f"Sam_{number}.mp4", shot(face, 0.4))
    with pytest.raises(InputError, match="numbers=keep"):
        empty.enroll(tmp_path)


def test_sharp_frames_are_picked_and_no_pose_twice(empty, tmp_path):
    """Each pose has its own place, and the second is blurred."""
    frames = []
    for place, path in enumerate(portraits("Bob")[:3]):
        picture = frame((path, 20 + 120 * place))
        frames += [cv2.GaussianBlur(picture, (0, 0), 3) if place == 1 else picture] * 20
    results = empty.enroll("Bob", write_clip(tmp_path / "clip.mp4", frames))
    assert sorted(round(one.box[0] / 120) for one in results) == [0, 2]


def test_a_passer_by_is_left_out(empty, tmp_path):
    frames = [frame((ADA, 20), *[(DEE, 250)] * (20 < number < 35)) for number in range(60)]
    results = empty.enroll("Ada", write_clip(tmp_path / "clip.mp4", frames))
    assert [(one.status, one.box[0] < 100) for one in results] == [("enrolled", True)]


@pytest.mark.parametrize(
    "frames",
    [[frame((ADA, 20), (BOB, 250))] * 20, shot(ADA, 0.8, x=20) + shot(BOB, 0.8, x=250)],
    ids=["together", "in turn"],
)
def test_two_people_need_a_choice(empty, tmp_path, frames):
    clip = write_clip(tmp_path / "clip.mp4", frames)
    (result,) = empty.enroll("Bob", clip)
    assert (result.status, empty.people()) == ("several_faces", [])
    assert {one.box[0] > 200 for one in empty.enroll("Bob", clip, face=2)} == {True}


def test_what_cannot_be_used_says_why(empty, tmp_path):
    (result,) = empty.enroll("Ada", write_clip(tmp_path / "nobody.mp4", shot(None, 0.4)))
    assert result.status == "no_face"
    with pytest.raises(PhotoError, match="longer than 5 minutes"):
        empty.enroll("Ada", write_clip(tmp_path / "long.mp4", shot(ADA, 0.4) * 40, rate=1))
    with pytest.raises(PhotoError, match="`cropped` is for photos"):
        empty.enroll("Ada", tmp_path / "nobody.mp4", cropped=True)


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "sface"])
def test_real_videos(data, tmp_path, method):
    book, thanks = (data / "formats/video" / name for name in ("book.mkv", "thanks.mkv"))
    with Gallery.create(tmp_path / "own.db", method) as gallery:
        assert {one.status for one in gallery.enroll("Signer", thanks)} == {"enrolled"}
        assert [one.name for one in gallery.identify([book, thanks])] == [None, "Signer"]
