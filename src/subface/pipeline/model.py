"""The face model: everything that `subface train` learns, in one data-only file."""

import hashlib
import os
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from subface.datafile import read_arrays, write_arrays
from subface.errors import DataFileError
from subface.pipeline.align import Aligner, FaceSpace
from subface.pipeline.extract import Extractor

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("face_model.npz")
_PARTS = {"aligner": Aligner, "face_space": FaceSpace, "extractor": Extractor}


@dataclass(frozen=True)
class FaceModel:
    """The learned parts, and a card that says what they were trained on."""

    aligner: Aligner
    face_space: FaceSpace
    extractor: Extractor
    card: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        """A hash of the learned numbers, taken when they were saved."""
        return str(self.card["fingerprint"])

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = {
            f"{part}.{name}": array
            for part in _PARTS
            for name, array in asdict(getattr(self, part)).items()
        }
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values()))
        card = {**self.card, "fingerprint": digest.hexdigest()[:16]}
        write_arrays(path, arrays, {"face_model": FORMAT_VERSION, "card": card})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FaceModel":
        arrays, meta = read_arrays(path)
        if meta.get("face_model") != FORMAT_VERSION:
            raise DataFileError(
                f"{path} is not a face model of format {FORMAT_VERSION}. "
                "Build one with `subface train`, or upgrade subface."
            )
        parts: dict[str, Any] = {
            part: kind(**{name: arrays[f"{part}.{name}"] for name in kind.__dataclass_fields__})
            for part, kind in _PARTS.items()
        }
        return cls(**parts, card=meta["card"])


@cache
def shipped_model() -> FaceModel:
    return FaceModel.load(SHIPPED)
