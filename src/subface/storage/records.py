"""A face as the gallery stores it."""

import hashlib
import io
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.method import Templates
from subface.files.photos import acquire

# Detectors agree on a face's centre within this share of its width, and no two faces are so close.
_SAME_PLACE = 0.25
# The CRC-32 of any bytes that end in their own.
_CRC_RESIDUE = 0x2144DF1C


@dataclass(frozen=True, eq=False)
class FaceRecord:
    """A face to enrol. `hash` is of its crop, and `source_hash` of its photo's file.

    `pixels` is the photo's `Photo.checksum`, if that is known.
    """

    name: str
    hash: bytes
    source_hash: bytes
    cropped: bool
    box: Box
    png: bytes
    template: Templates
    pixels: bytes | None = None

    @classmethod
    def of(
        cls,
        name: str,
        face: Face,
        template: Templates,
        source_hash: bytes | None = None,
        pixels: bytes | None = None,
    ) -> "FaceRecord":
        """The record of a face, which stands for its own photo if that is not known."""
        crop = face.crop
        if crop.ndim == 3 and (crop[..., 1:] == crop[..., :1]).all():
            crop = crop[..., 0]  # a grey photo that was saved as RGB
        shape = repr((crop.shape, face.cropped)).encode()
        digest = hashlib.sha256(shape + crop.tobytes()).digest()
        png = io.BytesIO()
        # Photos repeat no strings of bytes, so a search for those only takes longer.
        Image.fromarray(crop).save(png, "PNG", compress_type=zlib.Z_RLE)
        source = source_hash or digest
        return cls(name, digest, source, face.cropped, face.box, png.getvalue(), template, pixels)

    @property
    def checksums(self) -> tuple[bytes, ...]:
        """Those by which its photo may be known, the most lasting first."""
        return tuple(filter(None, (self.pixels, checksum(self.source_hash))))

    def face(self) -> Face:
        """The face as a rebuild would see it."""
        return stored_face(self.png, self.cropped, *self.box)


def checksum(data: bytes) -> bytes:
    """The sixteen bytes by which a gallery knows a path, a file's SHA-256 or a file's dates."""
    return hashlib.blake2b(data, digest_size=16).digest()


def frame_checksum(video: bytes, seconds: float) -> bytes:
    """The checksum of one frame's places, from that of its video's pixels."""
    return checksum(video + f"{seconds:.3f}".encode())


def same_place(first: Box, second: Box) -> bool:
    """Whether two boxes in one photo are about one face, as any two detectors may draw them."""
    x, y, width, height = (one - other for one, other in zip(first, second, strict=True))
    shift = max(abs(x + width / 2), abs(y + height / 2))
    return shift < _SAME_PLACE * min(first[2], second[2])


def stored_face(file: bytes, cropped: int, x: int, y: int, width: int, height: int) -> Face:
    """A stored face, from its columns."""
    return Face((x, y, width, height), acquire(file).pixels, bool(cropped))


def seal(vector: Templates, dtype: np.dtype[np.generic], label: bytes = b"") -> bytes:
    """Little-endian numbers, then a CRC-32 of `label` and them: SQLite checks no content."""
    data = np.asarray(vector, dtype.newbyteorder("<")).tobytes()
    return data + zlib.crc32(data, zlib.crc32(label)).to_bytes(4, "little")


def unseal(blob: object, label: bytes = b"") -> bytes | None:
    """The numbers' bytes, or None if they are not as they were written."""
    if isinstance(blob, bytes) and zlib.crc32(blob, zlib.crc32(label)) == _CRC_RESIDUE:
        return blob[:-4]
    return None
