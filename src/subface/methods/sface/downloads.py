"""The two published networks: where they lie on this machine, and how they get there."""

import hashlib
import math
import os
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from subface.errors import DataFileError

FOLDER_VARIABLE = "SUBFACE_NETWORKS"
# In seconds, for connecting and for each read. A slow connection is never silent for this long.
TIMEOUT = 8.0
# Several times the larger file.
_MOST_BYTES = 2**26
_FETCHING = threading.Lock()
# When each address last timed out. The photos of a batch that were queued meanwhile fail at once.
_timed_out: dict[str, float] = {}


@dataclass(frozen=True)
class NetworkFile:
    """An ONNX file on this machine, and the SHA-256 of its bytes."""

    path: Path
    sha256: str

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "NetworkFile":
        """The file at this path, or a `DataFileError`."""
        path = Path(path).absolute()
        try:
            stamp = path.stat()
            return cls(path, _sha256(path, stamp.st_mtime_ns, stamp.st_size))
        except OSError as error:
            raise DataFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


@dataclass(frozen=True)
class Published:
    """A file in its makers' Hugging Face repository, at a commit or on a branch."""

    repository: str
    name: str
    sha256: str
    revision: str = "main"

    def fetch(self) -> NetworkFile:
        """The checked file. It is downloaded once, unless the user has named a folder for it."""
        path = networks_folder() / self.name
        with _FETCHING:
            if not os.path.exists(path):  # noqa: PTH110 - false for a folder that is forbidden too
                if os.environ.get(FOLDER_VARIABLE):
                    raise _failure(f"{FOLDER_VARIABLE} names a folder without {self.name}.")
                self._download(path)
        found = NetworkFile.at(path)
        if found.sha256 != self.sha256:
            raise _failure(f"{path} is not the published file: its SHA-256 differs.")
        return found

    @property
    def address(self) -> str:
        """Where the file is, at the hub or at the mirror that HF_ENDPOINT names."""
        hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return f"{hub.rstrip('/')}/{self.repository}/resolve/{self.revision}/{self.name}"

    def _download(self, path: Path) -> None:
        """One attempt. Nothing takes the file's name until it is whole and checked."""
        import ssl
        from http.client import HTTPException
        from urllib.request import HTTPSHandler, build_opener

        import certifi

        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true"):
            raise _failure(f"HF_HUB_OFFLINE forbids downloading {self.name}.")
        if time.monotonic() - _timed_out.get(self.address, -math.inf) < TIMEOUT:
            raise _failure(f"Cannot download {self.name}: timed out.")
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())  # Python has no authorities on some Macs
        try:
            with build_opener(HTTPSHandler(context=context)).open(
                self.address, timeout=TIMEOUT
            ) as response:
                content = response.read(_MOST_BYTES)
                if response.length:
                    raise HTTPException("it broke off")
            if hashlib.sha256(content).hexdigest() != self.sha256:
                raise _failure(
                    f"The download of {self.name} gave another file: its SHA-256 differs."
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".download-") as scratch:
                arrived = Path(scratch, self.name)
                arrived.write_bytes(content)
                arrived.replace(path)
        except (OSError, HTTPException, ValueError) as error:
            if isinstance(getattr(error, "reason", error), TimeoutError):
                _timed_out[self.address] = time.monotonic()
            raise _failure(f"Cannot download {self.name}: {_cause(error)}.") from error


YUNET = Published(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
)
SFACE = Published(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)


def cache_folder() -> Path:
    """Where subface keeps what it can fetch or work out again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "subface"


def networks_folder() -> Path:
    """The folder that SUBFACE_NETWORKS names, or else the one that downloads go to."""
    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named).expanduser() if named else cache_folder() / "networks"


@lru_cache(maxsize=8)
def _sha256(path: Path, *_changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cause(error: Exception) -> str:
    if status := getattr(error, "code", None):
        return f"the server answered {status}"
    reason = getattr(error, "reason", error)
    return getattr(reason, "strerror", None) or str(reason)


def _failure(problem: str) -> DataFileError:
    addresses = f"{YUNET.address} and {SFACE.address}"
    return DataFileError(
        f"{problem} The sface method needs two files. Put them in {networks_folder()}, "
        f"or set {FOLDER_VARIABLE} to a folder that holds them. They are at {addresses}"
    )
