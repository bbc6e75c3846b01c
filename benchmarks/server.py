"""Sixteen clients enrol and identify against `subface serve` on loopback for a minute.

python -m benchmarks.server [--seconds 60]
"""

import argparse
import io
import itertools
import math
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from benchmarks.timing import Row, best_time, megabytes, print_table, seconds
from subface import Library
from subface.api.demonstration import demo_photos
from subface.api.gallery import Gallery

CLIENTS = 16
_ORIGINALS, _ORIGINAL_BYTES = 300, 3 * 10**6
_FLOOD = 48
_FLOOD_BYTES = 95 * 10**6


@dataclass
class Tally:
    """What the clients saw: (name, id) of each face reported as enrolled, and seconds by route."""

    enrolled: list[tuple[str, int]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    times: dict[str, list[float]] = field(default_factory=lambda: {"enroll": [], "identify": []})

    def lost(self, path: Path) -> int:
        """How many of those faces the file lacks."""
        with Gallery.open(path) as gallery:
            stored = {(p.name, face.id) for p in gallery.people() for face in gallery.faces(p.name)}
        return len(self.enrolled) - len(stored.intersection(self.enrolled))


def crowd(url: str, token: str, *, duration: float = math.inf, rounds: int | None = None) -> Tally:
    """Each client enrols a new photo of its own person, then identifies it, again and again."""
    tally, end = Tally(), time.monotonic() + duration
    portraits = [paths[0] for paths in demo_photos().values()][:CLIENTS]

    def client(number: int) -> None:
        name = f"Client {number}"
        with _client(url, token) as api:

            def post(route: str, photo: bytes, **query: str) -> httpx.Response:
                start = time.perf_counter()
                response = api.post(route, params={"cropped": True, **query}, content=photo)
                tally.times[route].append(time.perf_counter() - start)
                return response.raise_for_status()

            for turn in itertools.islice(itertools.count(), rounds):
                if time.monotonic() > end:
                    return
                photo = _variant(portraits[number], turn)
                try:
                    tally.enrolled.append((name, post("enroll", photo, name=name).json()["id"]))
                    (face,) = post("identify", photo).json()
                    if face["candidates"][0]["name"] != name:
                        tally.errors.append(f"{name} was taken for someone else: {face}")
                except httpx.HTTPError as error:
                    tally.errors.append(repr(error))

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    return tally


def flood(url: str, token: str) -> bool:
    """Send many photos at once, each padded to near the upload limit. True if all are answered."""
    photo = _variant(next(iter(demo_photos().values()))[0], 0)
    chunks = [photo] + [bytes(10**6)] * (_FLOOD_BYTES // 10**6)
    with _client(url, token) as api, ThreadPoolExecutor(_FLOOD) as pool:
        answers = pool.map(lambda _: api.post("identify", content=iter(chunks)), range(_FLOOD))
        return all(answer.is_success for answer in answers)


def download(url: str, token: str) -> int:
    """Fetch all of the library's originals as one archive, and return its length."""
    with _client(url, token) as api:
        link = api.post("library/download").raise_for_status().json()["link"]
        with api.stream("GET", httpx.URL(f"{url}/").join(link)) as archive:
            return sum(map(len, archive.raise_for_status().iter_raw()))


def _fill_library(path: Path, folder: Path) -> None:
    """Portraits, each padded to the length of a phone's photo."""
    folder.mkdir()
    portraits = [one for paths in demo_photos().values() for one in paths]
    for number, portrait in enumerate(portraits[:_ORIGINALS]):
        (folder / f"{number}.jpg").write_bytes(_variant(portrait, 0) + bytes(_ORIGINAL_BYTES))
    with Gallery.open(path) as gallery:
        Library(gallery).scan(folder, cropped=True)


def _client(url: str, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{url}/api", headers=headers, timeout=120, trust_env=False)


def _variant(portrait: Path, seed: int) -> bytes:
    """The portrait with faint noise, so that it is no duplicate."""
    with Image.open(portrait) as picture:
        pixels = np.asarray(picture)
    file = io.BytesIO()
    noise = np.random.default_rng(seed).integers(0, 4, pixels.shape, np.uint8)
    Image.fromarray(pixels ^ noise).save(file, "JPEG", quality=92)
    return file.getvalue()


def _peak(pid: int) -> str:
    if sys.platform != "linux":
        return "not measured"
    status = Path(f"/proc/{pid}/status").read_text()
    return megabytes(int(status.split("VmHWM:")[1].split()[0]) * 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    duration = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "crowd.db")
        command = [sys.executable, "-m", "subface", "serve", path, "--create", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url, token = server.stdout.readline().strip().split("/#token=")
                tally = crowd(url, token, duration=duration)
                crowd_peak, start = _peak(server.pid), time.perf_counter()
                answered = flood(url, token)
                flood_time, flood_peak = time.perf_counter() - start, _peak(server.pid)
                _fill_library(path, Path(folder, "photos"))
                length = download(url, token)
                download_time = best_time(lambda: download(url, token))
            finally:
                server.kill()  # what was reported as enrolled must be on disk already
        lost = tally.lost(path)
    rows = [
        Row(
            f"{route}, median wait",
            float(np.median(times)),
            note=f"{len(times):,} requests; 99th percentile {seconds(np.quantile(times, 0.99))}",
        )
        for route, times in tally.times.items()
    ]
    outcome = f"{len(tally.errors)} errors, {lost} faces lost; peak {crowd_peak}"
    flooded = f"{_FLOOD} uploads of {megabytes(_FLOOD_BYTES)} at once"
    rows += [
        Row(f"{CLIENTS} clients", duration, note=outcome, holds=not (tally.errors or lost)),
        Row(flooded, flood_time, note=f"peak {flood_peak}", holds=answered),
        Row(f"a download of {_ORIGINALS} originals", download_time, note=megabytes(length)),
    ]
    print(*tally.errors[:10], sep="\n", file=sys.stderr)
    return 0 if print_table("subface serve", rows) else 1


if __name__ == "__main__":
    sys.exit(main())
