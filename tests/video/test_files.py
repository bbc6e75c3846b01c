"""Reading video files: what is whole is called whole, and what is lost is reported."""

import json
import os
import re
import subprocess
import sys
from fractions import Fraction
from http.server import BaseHTTPRequestHandler

import av
import cv2
import numpy as np
import pytest
from clips import playlist, read_clip, serving, shot, write_clip
from scenes import portraits

from subface.errors import PhotoError

ADA, CY = portraits("Ada")[4], portraits("Cy")[4]
# The picture's codec, and the sound's.
KINDS = {
    "mp4": ("libx264", "aac"),
    "mkv": ("libx264", "aac"),
    "m2ts": ("libx264", "ac3"),
    "mpg": ("mpeg2video", "mp2"),
    "flv": ("libx264", "aac"),
    "wmv": ("wmv2", None),
}


def panning(seconds):
    """A texture that slides by, so that every frame has about as many bytes."""
    coarse = np.random.default_rng(0).integers(0, 256, (12, 40), np.uint8)
    texture = cv2.resize(coarse, (320, 96))
    return [np.roll(texture, 3 * n, axis=1)[:, :160].copy() for n in range(round(25 * seconds))]


def ten_seconds(folder, kind, **settings):
    codec, sound = KINDS[kind]
    settings.setdefault("muxer", {"movflags": "faststart"} if kind == "mp4" else {})
    sound = sound and (sound, settings.get("start", 0), 10)
    return write_clip(folder / f"clip.{kind}", panning(10), codec, sound=sound, **settings)


def spoil(path, how):
    data = path.read_bytes()
    start, end = len(data) * 3 // 10, len(data) * 7 // 10
    middles = {"zeros": bytes(end - start), "noise": np.random.default_rng(0).bytes(end - start)}
    path.write_bytes(
        data[: len(data) // 2] if how == "half" else data[:start] + middles[how] + data[end:]
    )
    return path


@pytest.mark.parametrize("start", [0, 30])
@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_file_gives_every_frame_from_time_zero(tmp_path, kind, start):
    frames, error = read_clip(ten_seconds(tmp_path, kind, start=start))
    assert error is None
    assert [one.time for one in frames] == pytest.approx(np.arange(250) / 25, abs=0.03)


@pytest.mark.parametrize("how", ["zeros", "noise"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_hole_is_reported_and_the_rest_is_read(tmp_path, kind, how):
    frames, error = read_clip(spoil(ten_seconds(tmp_path, kind), how))
    times = np.array([one.time for one in frames])
    before = np.diff(times).argmax()
    said = re.search(r"missing from 0:(\S+) to 0:([\d.]+\d)", error).groups()
    assert list(map(float, said)) == pytest.approx(times[before : before + 2], abs=0.1)
    assert times[-1] == pytest.approx(9.96, abs=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_half_a_file_is_reported(tmp_path, kind):
    frames, error = read_clip(spoil(ten_seconds(tmp_path, kind), "half"))
    assert f"breaks off after {frames[-1].time + frames[-1].duration:.1f}" in error


def test_damage_in_formats_that_cannot_say_how_much_is_lost(tmp_path):
    avi = write_clip(tmp_path / "clip.avi", panning(10), "mpeg4")
    assert re.search(r"damaged at 0:0[23].* of 10.0 seconds", read_clip(spoil(avi, "zeros"))[1])
    fragments = ten_seconds(tmp_path, "mp4", muxer={"movflags": "frag_keyframe+empty_moov"})
    assert read_clip(fragments)[1] is None
    assert "breaks off" in read_clip(spoil(fragments, "half"))[1]


@pytest.mark.parametrize("kind", ["mp4", "mkv", "m2ts"])
@pytest.mark.parametrize(
    "odd",
    [
        {"sound": ("aac", 0, 5)},
        {"sound": ("aac", 0, 4), "start": 2},
        {"start": -1.2},
        {"options": {"bf": "3"}},
    ],
    ids=["longer sound", "late picture", "trimmed", "reordered"],
)
def test_an_unusual_file_is_not_called_broken(tmp_path, kind, odd):
    frames, error = read_clip(write_clip(tmp_path / f"clip.{kind}", panning(2), **odd))
    assert error is None
    hidden = 30 if kind == "mp4" and odd.get("start", 0) < 0 else 0
    assert len(frames) == 50 - hidden
    assert frames[0].time == pytest.approx(max(0, odd.get("start", 0)), abs=0.05)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "m2ts"])
def test_a_still_picture_is_no_gap(gallery, tmp_path, kind):
    frames = shot(ADA, 0.4) + [None] * 100 + shot(ADA, 0.4)
    clip = write_clip(tmp_path / f"screen.{kind}", frames, options={"bf": "2"})
    assert [(one.name, one.start, round(one.end)) for one in gallery.identify(clip)] == [
        ("Ada", 0, 5)
    ]


def test_a_recorded_stream_may_start_anywhere_and_be_joined_to_another(tmp_path):
    data = write_clip(tmp_path / "whole.ts", panning(4), options={"g": "50"}).read_bytes()
    (tmp_path / "joined.ts").write_bytes(data[188 * 20 :] + data)
    frames, error = read_clip(tmp_path / "joined.ts")
    assert (len(frames), error) == (150, None)
    assert np.diff([one.time for one in frames]) == pytest.approx(0.04, abs=1e-3)


@pytest.mark.slow
def test_the_cases(data, gallery, run):
    for name, seconds in (("trimmed.mp4", 2), ("longer-sound.mkv", 6), ("slow-motion.mp4", 1)):
        result = run(f"identify {gallery.path} {data}/cases/{name} --json --annotate out")
        assert json.loads(result.stdout)["end"] == pytest.approx(seconds, abs=0.05)
    assert len(read_clip("out/slow-motion.mp4")[0]) == 120
    result = run(f"identify {gallery.path} {data}/cases/hole.mkv --json", 2)
    *found, error = map(json.loads, result.stdout.splitlines())
    assert [(row["start"], row["end"]) for row in found] == [(0, 6), (16, 20)]
    assert "from 0:06.0 to 0:16.0" in error["error"]


def test_nobody_is_said_to_be_present_during_a_hole(gallery, run, tmp_path):
    spoil(write_clip(tmp_path / "clip.mkv", shot(ADA, 4), options={"g": "10"}), "zeros")
    first, second, error = gallery.identify("clip.mkv", annotate="out")
    assert (first.name, second.name, error.status) == ("Ada", "Ada", "error")
    assert second.start - first.end > 1
    assert "damaged or missing" in run(f"watch {gallery.path} clip.mkv", 2).stderr


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mts", "libx264"), ("a.mpg", "mpeg2video"), ("a.dv", "dvvideo")]
)
def test_a_camcorder_is_interlaced_and_its_pixels_are_not_square(gallery, tmp_path, name, codec):
    def camcorder(video):
        video.codec_context.flags |= av.codec.context.Flags.interlaced_dct
        video.codec_context.sample_aspect_ratio = Fraction(64, 45)

    wide = [cv2.copyMakeBorder(one, 24, 24, 56, 56, cv2.BORDER_REPLICATE) for one in shot(CY, 0.4)]
    frames = [cv2.resize(one, (720, 576)) for one in wide]
    clip = write_clip(tmp_path / name, frames, codec, prepare=camcorder)
    with av.open(str(clip)) as file:
        assert next(file.decode(video=0)).interlaced_frame
    assert read_clip(clip)[0][0].pixels.shape == (576, 1024, 3)
    assert [one.name for one in gallery.identify(clip)] == ["Cy"]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phone_held_any_way_up(tmp_path, turns, mirrored):
    def phone(video):
        video.set_display_rotation(90 * turns, hflip=mirrored)

    (stored,) = panning(0.04)
    frames, _ = read_clip(write_clip(tmp_path / "clip.mov", [stored] * 2, prepare=phone))
    shown = np.rot90(stored, turns)[:, :: -1 if mirrored else 1]
    for one in frames:
        assert np.abs(one.pixels[..., 1] - shown.astype(int)).mean() < 3


def test_ten_bit_hdr_from_a_phone(gallery, tmp_path):
    options = {"colorspace": "bt2020nc", "color_trc": "arib-std-b67", "color_primaries": "bt2020"}
    clip = write_clip(tmp_path / "a.mov", shot(CY, 0.4), pix_fmt="yuv420p10le", options=options)
    assert [one.name for one in gallery.identify(clip)] == ["Cy"]


def test_a_title_that_is_not_utf8(tmp_path):
    clip = write_clip(
        tmp_path / "clip.avi",
        panning(1),
        "mpeg4",
        prepare=lambda s: s.metadata.update(title="cafe"),
    )
    clip.write_bytes(clip.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert read_clip(clip)[1] is None


@pytest.mark.parametrize("suffix", ["mp4", "m3u8"])
def test_a_playlist_opens_neither_other_files_nor_the_network(gallery, tmp_path, suffix):
    requests = []

    class Witness(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    write_clip(tmp_path / "private.ts", shot(ADA, 0.4))
    with serving(Witness) as host:
        for text in (
            "ffconcat version 1.0\nfile private.ts\n",
            playlist("private.ts"),
            playlist(f"http://{host}/a.ts"),
        ):
            (tmp_path / f"list.{suffix}").write_text(text)
            with pytest.raises(PhotoError, match="not a video"):
                list(gallery.watch(tmp_path / f"list.{suffix}"))
    assert requests == []


@pytest.mark.parametrize("content", [None, b"", b"not a video" * 100])
def test_what_is_no_video_is_refused(gallery, tmp_path, content):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(PhotoError, match=r"clip\.mp4"):
        gallery.identify(tmp_path / "clip.mp4")


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("subface.video.decoding._MOST_PIXELS", 10_000)
    assert "exceed 10,000 pixels" in read_clip(write_clip(tmp_path / "clip.mp4", panning(1)))[1]


def test_any_damage_gives_frames_in_order_or_our_own_error(tmp_path):
    rng = np.random.default_rng(1)
    for kind in KINDS:
        codec, sound = KINDS[kind]
        clip = write_clip(tmp_path / f"a.{kind}", panning(1), codec, sound=sound and (sound, 0, 1))
        whole = np.frombuffer(clip.read_bytes(), np.uint8)
        for _ in range(15):
            data = whole.copy()
            data[rng.integers(0, len(data), 60)] = rng.integers(0, 256, 60)
            clip.write_bytes(data.tobytes())
            assert (np.diff([-1] + [one.time for one in read_clip(clip)[0]]) > 0).all()


def test_the_decoder_prints_nothing_of_its_own(gallery, tmp_path):
    spoil(ten_seconds(tmp_path, "mp4"), "noise")
    line = [sys.executable, "-m", "subface", "identify", gallery.path, "clip.mp4", "--json"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    error = json.loads(result.stdout)["error"]
    assert (result.returncode, result.stderr) == (2, f"Error: {error}\n")


def test_photos_do_not_pay_for_pyav(gallery):
    code = (
        "import sys, subface, subface.cli.app;"
        "subface.Gallery.open(sys.argv[1]).identify(sys.argv[2]); assert 'av' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, gallery.path, ADA], check=True)


@pytest.mark.parametrize("name", ["é 100%d.MP4", "concat:a.mp4", os.fsdecode(b"caf\xe9.mp4")])
def test_any_file_name(gallery, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip.mp4", shot(CY, 0.4)).rename(name)
    assert [one.name for one in gallery.identify(name, annotate="out")] == ["Cy"]
    assert len(list((tmp_path / "out").iterdir())) == 1
