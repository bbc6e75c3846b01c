"""Videos composed from portraits, and a camera's stream served on loopback."""

import socket
import ssl
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np

from subface.errors import PhotoError
from subface.video.file import VideoFile
from subface.video.frames import Frame

RATE = 25
SIZE = (400, 240)


@cache
def _portrait(path, height):
    picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(picture, (picture.shape[1] * height // picture.shape[0], height))


def frame(*faces, size=SIZE, height=140):
    """A grey frame with each (path, x) pasted over the ones before it."""
    canvas = np.full(size[::-1], 50, np.uint8)
    top = (size[1] - height) // 2
    for path, x in faces:
        picture = _portrait(path, height)
        canvas[top : top + height, round(x) : round(x) + picture.shape[1]] = picture
    return canvas


def shot(path, seconds, x=140):
    """One person swaying a little, or nobody if `path` is None."""
    places = x + 6 * np.sin(np.arange(round(seconds * RATE)) / 5)
    return [frame((path, place)) if path else frame() for place in places]


def crossing(behind, in_front, seconds=2):
    """One walks from left to right, and the other passes the opposite way in front."""
    places = np.linspace(10, 270, round(seconds * RATE))
    return [frame((behind, x), (in_front, 280 - x)) for x in places]


def dissolve(first, second, seconds=1):
    """One face fading into another at the same place."""
    one, other = frame((first, 140)), frame((second, 140))
    shares = np.linspace(0, 1, round(seconds * RATE))
    return [cv2.addWeighted(one, 1 - share, other, share, 0) for share in shares]


def turning(views):
    """A head that turns to profile and back in three seconds, from crops that end facing ahead."""
    order = np.abs(np.linspace(-1, 1, 3 * RATE)) * 1.4 * (len(views) - 1)
    frames = []
    for view in np.minimum(order.round().astype(int), len(views) - 1):
        face = cv2.resize(views[view].astype(np.uint8), (115, 140))
        frames.append(cv2.copyMakeBorder(face, 30, 30, 60, 65, cv2.BORDER_CONSTANT, value=60))
    return frames


def write_clip(path, frames, codec="libx264", *, rate=RATE, start=0, sound=None, **settings):
    """Encode grey or RGB frames, from `start` seconds on; a frame of None is left out.

    `sound` is (codec, start, seconds) of a tone. Other settings are the video stream's, but for
    `muxer`, the container's options, and `prepare`, a function that is given the stream.
    """
    muxer, prepare = settings.pop("muxer", {}), settings.pop("prepare", lambda _: None)
    height, width = frames[0].shape[:2]
    usual = {"preset": "ultrafast", "crf": "16", "g": "25"} if codec == "libx264" else {}
    options = {**usual, "qmax": "20" if usual else "3", **settings.pop("options", {})}
    settings.setdefault("pix_fmt", "yuvj420p" if codec == "mjpeg" else "yuv420p")
    with av.open(str(path), "w", container_options=muxer) as file:
        video = file.add_stream(codec, rate, options, width=width, height=height, **settings)
        video.codec_context.thread_count = 1
        prepare(video)
        packets = tone(file, *sound) if sound else []
        for number, pixels in enumerate(frames, round(start * rate)):
            if pixels is not None:
                picture = av.VideoFrame.from_ndarray(
                    pixels, "gray" if pixels.ndim == 2 else "rgb24"
                )
                picture.pts, picture.time_base = number, 1 / Fraction(rate)
                packets += video.encode(picture.reformat(format="rgb24"))
        packets += video.encode()
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return Path(path)


def slides(path, *stays, filmed=None):
    """A clip of five frames a second, from (portrait or None, seconds), and its date in ISO."""
    frames = [one for face, seconds in stays for one in shot(face, seconds)[::5]]
    tags = {"creation_time": filmed} if filmed else {}
    return write_clip(path, frames, rate=5, prepare=lambda one: one.container.metadata.update(tags))


def tone(file, codec, start, seconds, rate=48_000):
    audio = file.add_stream(codec, rate, layout="mono")
    wave = 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)
    samples = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    samples.sample_rate, samples.time_base = rate, Fraction(1, rate)
    samples.pts = round(start * rate)
    cutter = av.AudioResampler(frame_size=1024)
    pieces = cutter.resample(samples) + cutter.resample(None)
    return [packet for piece in (*pieces, None) for packet in audio.encode(piece)]


def playlist(entry):
    """An HLS playlist of one entry."""
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{entry}\n#EXT-X-ENDLIST\n"


def read_clip(path):
    """A file's frames, and the error that followed them or None."""
    frames = []
    try:
        with VideoFile.open(str(path)) as video:
            frames.extend(frame for frame in video if isinstance(frame, Frame))
    except PhotoError as error:
        return frames, str(error)
    return frames, None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def stream(*connections, rate=RATE, status=200, certificate=None, port=0):
    """The host and port of an MJPEG stream, which serves each connection in turn and then none.

    A connection is a list of frames, and may end in "stall" or "reset" instead of a close.
    """
    waiting, done = list(connections), threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if waiting else 503)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for step in waiting.pop(0) if waiting else ():
                    self.end_by(step) if isinstance(step, str) else self.send_frame(step)

        def send_frame(self, pixels):
            data = cv2.imencode(".jpg", pixels)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
            self.wfile.write(head % len(data) + data + b"\r\n")
            time.sleep(1 / rate)

        def end_by(self, how):
            if how == "stall":
                done.wait()
            else:
                at_once = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
                socket.close(self.connection.detach())

        def log_message(self, *_):
            pass

    with serving(Camera, certificate, port) as host:
        try:
            yield host
        finally:
            done.set()


@contextmanager
def serving(handler, certificate=None, port=0):
    """The host and port of an HTTP server on loopback; of HTTPS, given (certificate, key)."""
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
