"""The default method's face model: everything that `subface train` learns for it."""

import os
import warnings
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from subface.errors import InputError
from subface.files.model_files import ModelFile, read_model, write_model
from subface.matching.cohort import Cohort, Ordinary, Signs
from subface.matching.whitening import Whitening
from subface.methods.gabor.align import Aligner, FaceSpace
from subface.methods.gabor.describe import JetEncoder
from subface.methods.gabor.extract import CellNovelty, Extractor

METHOD = "gabor-k2dpca"
SHIPPED = Path(__file__).with_name("face_model.npz")
_PARTS = (Aligner, FaceSpace, Extractor, JetEncoder, Whitening, CellNovelty)


@dataclass(frozen=True)
class ShapeModel:
    """The parts that find and align a face."""

    aligner: Aligner
    face_space: FaceSpace


@dataclass(frozen=True)
class FaceModel(ShapeModel):
    """The learned parts, and a card that says what they were trained on."""

    extractor: Extractor
    cohort: Cohort
    card: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """Write the file, and return its card."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return write_model(path, METHOD, parts, parts.pop("card"))


def load_model(path: str | os.PathLike[str] | None = None) -> FaceModel:
    """The model in this file, or else the shipped one."""
    if not path and os.environ.get("SUBFACE_MODEL"):
        # To ignore it would silently rebuild the user's galleries with the shipped model.
        raise InputError(
            "SUBFACE_MODEL is set, but a model is chosen by the method. Unset it, and give the "
            f"method as {METHOD}:model=FILE. For a gallery that exists, run `subface rebuild "
            f"GALLERY --method {METHOD}:model=FILE` once."
        )
    return read_model(path or SHIPPED, METHOD, _assemble)


def shape_checksum(path: Path) -> str:
    """A checksum of a model's `ShapeModel`, from the archive's directory and so without delay."""
    parts = tuple(f"{field.name}." for field in fields(ShapeModel))
    with zipfile.ZipFile(path) as archive:
        sums = [member.CRC for member in archive.infolist() if member.filename.startswith(parts)]
    return f"{zlib.crc32(repr(sums).encode()):08x}"


def _assemble(file: ModelFile) -> FaceModel:
    if file.version == 1:
        return _from_format_1(file)
    return FaceModel(**file.parts([*_PARTS, Cohort, Signs, Ordinary]), card=file.card)


def _from_format_1(file: ModelFile) -> FaceModel:
    def arrays(part: str, names: str) -> list[Any]:
        return [file.arrays[f"{part}.{name}"] for name in names.split()]

    encoder = JetEncoder(*arrays("extractor.encoder", "landmarks gamma weights"))
    whitening = Whitening(*arrays("extractor.face", "mean axes scales"))
    cell_means, variances = arrays("extractor", "cell_means variances")
    warnings.warn(
        f"{file.path} is a face model of format 1, which does not know how alike strangers of one "
        "kind look, such as babies or faces in poor photos. It names them too readily. Train it "
        "again with `subface train`.",
        stacklevel=1,
    )
    return FaceModel(
        Aligner(*arrays("aligner", "stages")),
        FaceSpace(*arrays("face_space", "mean axes weights")),
        Extractor(encoder, cell_means, whitening, None),
        Cohort.from_variances(variances),
        file.card,
    )
