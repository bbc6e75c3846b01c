"""The two published networks: where they lie on this machine, and how they get there."""

import hashlib
import os
import tempfile
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from subface.errors import DataFileError

FOLDER_VARIABLE = "SUBFACE_NETWORKS"
_FETCHING = threading.Lock()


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
    """A file in its makers' Hugging Face repository."""

    repository: str
    name: str
    sha256: str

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

    def _download(self, path: Path) -> None:
        """Nothing takes the file's name until it is whole and checked."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".download-") as scratch:
                # The files are public, so the user's token has no business in the request.
                arrived = NetworkFile.at(
                    hf_hub_download(self.repository, self.name, local_dir=scratch, token=False)
                )
                if arrived.sha256 == self.sha256:
                    arrived.path.replace(path)
                    return
        # The client passes on the errors of whichever HTTP library its version is built on.
        except Exception as error:
            raise _failure(f"Cannot download {self.name}: {_cause(error)}.") from error
        raise _failure(f"The download of {self.name} gave another file: its SHA-256 differs.")


YUNET = Published(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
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


def _cause(error: BaseException) -> str:
    """The innermost reason, since the client reports a refusal as a lack of connection."""
    status = getattr(getattr(error, "response", None), "status_code", 0)
    if status >= 400:
        return f"the server answered {status}"
    if error.__cause__ is not None:
        return _cause(error.__cause__)
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def _failure(problem: str) -> DataFileError:
    addresses = " and ".join(
        f"https://huggingface.co/{each.repository}/resolve/main/{each.name}"
        for each in (YUNET, SFACE)
    )
    return DataFileError(
        f"{problem} The sface method needs two files. Put them in {networks_folder()}, "
        f"or set {FOLDER_VARIABLE} to a folder that holds them. They are at {addresses}"
    )
