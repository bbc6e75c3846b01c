import csv
import io
import json

import numpy as np
import pytest
from clips import RATE, crossing, dissolve, frame, read_clip, shot, turning, write_clip
from scenes import NAMES, portraits, scene
from scipy.io import loadmat

from subface.api.gallery import Gallery
from subface.faces.decision import Decision
from subface.faces.search import FaceSearch
from subface.people.appearances import Judge
from subface.recognizer import Recognizer
from subface.video.frames import Frame
from subface.video.joining import Joiner
from subface.video.times import clock
from subface.video.tracking import Tracker

ADA, BOB, CY, DEE, EVE, FAY = (portraits(name)[4] for name in NAMES)


@pytest.fixture
def appearances(gallery, tmp_path):
    def appearances(frames, **options):
        found = gallery.identify(write_clip(tmp_path / "clip.mp4", frames), **options)
        return [(one.name, one.start, one.end) for one in found]

    return appearances


def about(seconds):
    return pytest.approx(seconds, abs=0.25)


def test_who_appears_from_when_to_when(appearances):
    frames = shot(None, 0.6) + shot(ADA, 1) + shot(None, 3) + shot(ADA, 1)
    assert appearances(frames) == [("Ada", about(0.6), 1.6), ("Ada", about(4.6), 5.6)]


def test_a_cut_hands_no_name_on(appearances):
    frames = [picture for face in (ADA, DEE, BOB, CY, EVE) for picture in shot(face, 0.6)]
    names = ["Ada", None, "Bob", "Cy", None]
    assert appearances(frames) == [
        (name, pytest.approx(0.6 * n), pytest.approx(0.6 * n + 0.6)) for n, name in enumerate(names)
    ]


def test_a_dissolve_hands_no_name_on(appearances):
    found = appearances(shot(ADA, 2) + dissolve(ADA, DEE) + shot(DEE, 1))
    assert [name for name, *_ in found] == ["Ada", None]
    assert 2 < found[0][2] <= 3.2


@pytest.mark.slow
def test_the_blend_in_a_slow_dissolve_is_no_third_person(appearances):
    found = appearances(shot(EVE, 2) + dissolve(EVE, ADA, 2) + shot(ADA, 1))
    assert [name for name, *_ in found] == [None, "Ada"]


@pytest.mark.parametrize(("behind", "in_front"), [(ADA, DEE), (DEE, ADA)])
def test_people_who_cross_keep_their_own_tracks(gallery, behind, in_front):
    tracker, paths = Tracker(gallery.recognizer, FaceSearch()), {}
    joiner, places = Joiner(tracker, lambda _: None), []
    for number, picture in enumerate(crossing(behind, in_front)):
        joiner.advance(Frame(number / RATE, 1 / RATE, np.dstack([picture] * 3)))
        places += [(track, track.box[0]) for track in tracker.tracks]
    for track, place in places:
        paths.setdefault(track.number, []).append(place)
    rightwards, leftwards = sorted(path for path in paths.values() if len(path) > 8)
    assert rightwards[-1] - rightwards[0] > 200
    assert leftwards[0] - leftwards[-1] > 200


@pytest.mark.parametrize("hidden", [0.4, 2])
@pytest.mark.parametrize("name", ["Bob", "Dee"])
def test_a_face_hidden_for_a_moment_is_one_appearance(appearances, name, hidden):
    before, after = portraits(name)[4:6]
    found = appearances(shot(before, 0.8) + shot(None, hidden) + shot(after, 0.8, x=60))
    assert found == [("Bob" if name == "Bob" else None, 0, pytest.approx(1.6 + hidden))]


@pytest.mark.parametrize(("first", "second"), [(BOB, DEE), (DEE, EVE), (ADA, CY)])
def test_someone_else_in_the_same_place_is_not_joined(appearances, first, second):
    found = appearances(shot(first, 0.8) + shot(None, 0.4) + shot(second, 0.8))
    assert [times for _, *times in found] == [[0, 0.8], [about(1.2), 2]]


def test_someone_who_steps_in_front_has_a_row_of_their_own(appearances):
    found = appearances(shot(ADA, 0.8) + shot(DEE, 0.6) + shot(ADA, 0.8))
    assert found == [("Ada", 0, 2.2), (None, 0.8, 1.4)]


def test_two_faces_in_view_are_never_joined_and_share_a_name_only_if_clear(gallery, appearances):
    twins = [frame((ADA, 20), (portraits("Ada")[6], 250))] * 20
    assert [times for _, *times in appearances(twins)] == [[0, 0.8], [0, 0.8]]
    # At this rate a stranger alone gets somebody's name, but not beside that person.
    ((name, *_),) = appearances(shot(DEE, 1), false_alarms=0.9999)
    both = [frame((portraits(name)[4], 20), (DEE, 250))] * 25
    assert [one[0] for one in appearances(both, false_alarms=0.9999)] == [name, None]


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "sface"])
def test_a_head_that_turns_to_profile_and_back(data, tmp_path, method):
    umist = loadmat(data / "mat/UMIST.mat")
    with Gallery.create(tmp_path / "people.db", method) as gallery:
        for label in np.unique(umist["label"])[[2, 3, 4, 7, 8, 9]]:
            frames = turning(umist["x"].transpose(2, 0, 1)[umist["label"].ravel() == label])
            gallery.enroll(str(label), frames[0])
            found = gallery.identify(write_clip(tmp_path / "clip.mp4", frames))
            assert [(one.name, one.start, one.end) for one in found] == [
                (str(label), 0, about(len(frames) / RATE))
            ]


def test_boxes_keep_up_with_a_face_between_checks(gallery):
    tracker, offsets = Tracker(gallery.recognizer, FaceSearch()), []
    for number, x in enumerate(range(20, 220, 4)):
        tracker.advance(Frame(number / RATE, 1 / RATE, np.dstack([frame((BOB, x))] * 3)))
        (track,) = tracker.tracks
        offsets.append(track.box[0] + track.box[2] / 2 - x)
    assert track.frames == 50
    assert np.ptp(offsets) < 5


def test_a_changing_face_keeps_one_name(appearances):
    frames = [picture for path in portraits("Bob")[4:] for picture in shot(path, 0.2)]
    assert appearances(frames) == [("Bob", 0, 1.2)]


def test_the_score_is_the_mean_of_the_frames_and_not_the_best(gallery):
    faces = [gallery.recognizer.detect(scene(path))[0] for path in [*portraits("Dee")[:5], ADA]]
    templates = gallery.recognizer.embed(faces)
    alone = gallery.identify_templates(templates, top=3)
    together = Judge(gallery.store, Decision(top=3)).decide(templates, 0.01)
    assert (alone[-1].name, together.name) == ("Ada", None)
    for person in together.candidates:
        scores = [c.score for one in alone for c in one.candidates if c.name == person.name]
        assert person.score == pytest.approx(np.mean(scores), abs=1e-5)


def test_a_still_scene_is_searched_once_a_second_and_a_change_at_once(gallery, monkeypatch):
    searches, find = [], Recognizer.find
    monkeypatch.setattr(Recognizer, "find", lambda *given: searches.append(given) or find(*given))
    tracker = Tracker(gallery.recognizer, FaceSearch())
    for number, picture in enumerate(shot(None, 1.6) + shot(ADA, 0.2)):
        tracker.advance(Frame(number / RATE, 1 / RATE, np.dstack([picture] * 3)))
    assert (len(searches), len(tracker.tracks)) == (3, 1)


@pytest.mark.slow
def test_a_long_track_keeps_few_samples(gallery):
    tracker, pixels = (
        Tracker(gallery.recognizer, FaceSearch()),
        np.dstack([frame((ADA, 10), size=(140, 150))] * 3),
    )
    for number in range(80):
        tracker.advance(Frame(number / 4, 1 / 4, pixels))
    (track,) = tracker.tracks
    assert track.frames == 80
    assert 16 <= len(track.templates) <= 32


@pytest.mark.slow
def test_a_classical_method_and_an_empty_gallery(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", shot(portraits("Ada")[0], 1))
    with Gallery.create(tmp_path / "pca.db", "pca") as gallery:
        assert [one.status for one in gallery.identify(clip)] == ["unknown"]
        for name in NAMES:
            gallery.enroll(name, [scene(path) for path in portraits(name)[:2]])
        assert gallery.identify(clip)[0].candidates[0].name == "Ada"


def test_commands_mix_photos_and_videos(gallery, run, tmp_path):
    (tmp_path / "new").mkdir()
    scene(BOB).save("new/a.png")
    write_clip("new/b.mp4", shot(ADA, 0.6) + shot(BOB, 0.6))
    write_clip("new/c.mkv", shot(None, 0.2))
    rows = run(f"identify {gallery.path} new --json").stdout.splitlines()
    assert [(r["status"], r["name"], r.get("end")) for r in map(json.loads, rows)] == [
        ("known", "Bob", None),
        ("known", "Ada", 0.6),
        ("known", "Bob", 1.2),
        ("no_face", None, None),
    ]
    table = run(f"identify {gallery.path} new/b.mp4").stdout.splitlines()
    assert table[2].split()[:5] == ["new/b.mp4", "0:00.6", "0:01.2", "known", "Bob"]
    text = run(f"identify {gallery.path} new --csv --only Ada --copy-to ada").stdout
    assert [(r["start"], r["end"]) for r in csv.DictReader(io.StringIO(text))] == [("0.0", "0.6")]
    assert (tmp_path / "ada/b.mp4").read_bytes() == (tmp_path / "new/b.mp4").read_bytes()


def test_times_read_as_in_a_player():
    assert [clock(time) for time in (0, 59.96, 3725.5)] == ["0:00.0", "1:00.0", "1:02:05.5"]


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "sface"])
def test_real_videos(data, tmp_path, method):
    book, thanks = (data / "formats/video" / name for name in ("book.mkv", "thanks.mkv"))
    with Gallery.create(tmp_path / "people.db", method) as gallery:
        gallery.enroll("Reader", read_clip(book)[0][0].pixels)
        found = gallery.identify([book, thanks])
    assert [(one.name, one.start) for one in found] == [("Reader", 0), (None, 0)]
    assert [one.end for one in found] == [about(3.67), about(1.7)]
