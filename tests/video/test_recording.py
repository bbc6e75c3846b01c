"""Annotated videos."""

import shutil
import signal
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import frame, read_clip, shot, write_clip
from scenes import portraits

from subface.video.frames import Frame
from subface.video.recording import Recording

ADA, DEE = portraits("Ada")[4], portraits("Dee")[4]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and limits")


@pytest.fixture
def annotated(gallery, tmp_path):
    def annotated(frames, name="clip.mkv", *codec, **settings):
        clip = write_clip(tmp_path / name, frames, *codec, **settings)
        gallery.identify(clip, annotate=tmp_path / "out")
        return tmp_path / "out/clip.mp4"

    return annotated


def loudness(path):
    """The level of each tenth of a second of sound, as a player would play it."""
    with av.open(str(path)) as file:
        assert file.streams.audio[0].codec_context.name == "aac"
        wave = np.concatenate([piece.to_ndarray()[0] for piece in file.decode(audio=0)])
    return wave[: len(wave) // 4800 * 4800].reshape(-1, 4800).std(axis=1)


def test_every_frame_has_its_final_label(annotated):
    frames, error = read_clip(annotated(shot(ADA, 0.6) + shot(DEE, 0.6), "clip.avi", "mjpeg"))
    blueness = [one.pixels[..., 2].mean() - one.pixels[..., 0].mean() for one in frames]
    assert ([value > 0 for value in blueness], error) == ([True] * 15 + [False] * 15, None)


@pytest.mark.parametrize("rate", [Fraction(119947, 1000), Fraction(30000, 1001), 240, 2])
def test_frames_keep_their_times_at_any_rate(annotated, rate):
    source = shot(ADA, 0.2) + [None] * 7 + shot(ADA, 0.2)
    frames, _ = read_clip(annotated(source, "clip.mp4", rate=rate))
    times = [number / rate for number, one in enumerate(source) if one is not None]
    assert [one.time for one in frames] == pytest.approx(times, abs=1e-4)
    assert frames[-1].duration == pytest.approx(1 / rate, abs=1e-4)


def test_colours_and_odd_sizes_survive(annotated):
    picture = np.full((51, 75, 3), (200, 120, 40), np.uint8)
    frames, _ = read_clip(annotated([picture] * 3, "clip.mkv", "ffv1", pix_fmt="bgr0"))
    assert frames[0].pixels.shape == (52, 76, 3)
    assert frames[0].pixels[25, 35] == pytest.approx((200, 120, 40), abs=3)


@pytest.mark.parametrize("codec", ["aac", "ac3", "pcm_s16le", "libopus"])
def test_the_sound_is_kept_and_in_step(annotated, codec):
    levels = loudness(annotated(shot(ADA, 1), sound=(codec, 0.5, 1.5)))
    assert len(levels) == 20
    assert levels[:4].max() < 0.01
    assert levels[6:19] == pytest.approx(0.5 / np.sqrt(2), abs=0.06)


def test_watching_a_file_keeps_its_sound_too(gallery, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", shot(ADA, 1), sound=("aac", 0, 1))
    watching = gallery.watch(clip, annotate=tmp_path / "out")
    list(watching)
    assert loudness(watching.recorded).min() > 0.3


def test_a_live_recording_plays_before_it_is_finished(tmp_path):
    path, picture = tmp_path / "live.mp4", np.dstack([frame()] * 3)
    with Recording(path, source=None) as recording:
        for number in range(150):
            recording.add(Frame(number / 25, 0.04, picture), [])
        shutil.copy(path, tmp_path / "killed.mp4")
    assert len(read_clip(tmp_path / "killed.mp4")[0]) >= 50
    frames, error = read_clip(path)
    assert (len(frames), error) == (150, None)


@pytest.mark.slow
def test_a_browser_plays_it(annotated):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    path = annotated(shot(ADA, 0.6), "clip.avi", "mjpeg", sound=("pcm_s16le", 0, 0.6))
    page_file = path.with_name("page.html")
    page_file.write_text('<video src="clip.mp4" muted></video>')
    play = """async () => {
        const video = document.querySelector("video");
        await video.play();
        await new Promise((ended) => (video.onended = ended));
        return [video.videoWidth, video.duration, video.webkitAudioDecodedByteCount > 0];
    }"""
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(page_file.as_uri())
        assert page.evaluate(play) == [400, pytest.approx(0.6, abs=0.05), True]


@posix
def test_it_is_no_more_readable_than_its_source(gallery, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", shot(ADA, 0.4))
    clip.chmod(0o400)
    gallery.identify(clip, annotate=tmp_path / "out")
    list(gallery.watch(clip, annotate=tmp_path / "out"))
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "out").iterdir()] == [0o600] * 2


@pytest.mark.slow
@posix
def test_a_failed_write_names_its_cause_and_leaves_no_file(gallery, tmp_path):
    import resource

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    write_clip(tmp_path / "clip.mp4", shot(ADA, 0.4), sound=("aac", 0, 10))
    line = ["-B", "-m", "subface", "identify", gallery.path, "clip.mp4", "--annotate", "out"]
    result = subprocess.run(
        [sys.executable, *line], cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "clip.mp4 could not be written: File too large" in result.stderr
    assert list((tmp_path / "out").iterdir()) == []
