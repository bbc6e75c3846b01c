"""The XMP inside and beside a photo: names are read from both, and written only beside it."""

import os
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from subface.errors import DataFileError
from subface.files.decoding import Size, embedded_xmp, stored_orientation
from subface.files.outputs import create_like
from subface.library.locations import sidecar_paths
from subface.library.xmp import regions
from subface.library.xmp.packet import Packet
from subface.library.xmp.regions import Region

# Sidecars with long histories of masks and brush strokes reach a few megabytes.
MAX_SIDECAR_BYTES = 32 << 20


def read_names(photo: str) -> list[Region]:
    """The faces that other programs have named, as areas of the upright photo."""
    packets = [*(_read(path) for path in sidecar_paths(photo)), _embedded(photo)]
    found = regions.others_regions([packet for packet in packets if packet is not None])
    orientation = stored_orientation(photo) if found else 1
    return [Region(name, regions.to_upright(area, orientation)) for name, area in found]


def write_names(
    photo: str, faces: Sequence[Region], size: Size
) -> tuple[bool, list[tuple[str, str]]]:
    """Make `PHOTO.EXT.xmp` name these faces of the upright photo in place of those named before.

    Returns whether the file changed, and the disputes of `regions.replace_written`.
    """
    own, other = sidecar_paths(photo)
    packet = _read(own)
    before = None if packet is None else regions.statements(packet)
    orientation = 1
    if faces:
        orientation, embedded = stored_orientation(photo), _embedded(photo)
        # Programs that find this sidecar look no further, so a new one starts from what they read.
        packet = packet or _read(other) or embedded or Packet()
        if embedded is not None:
            regions.inherit(packet, embedded)
    elif packet is None or not regions.has_written(packet):
        return False, []
    stored = [Region(name, regions.to_stored(area, orientation)) for name, area in faces]
    disputes = regions.replace_written(packet, stored, regions.stored_size(size, orientation))
    if regions.statements(packet) == before:
        return False, disputes
    _replace(Path(own), None if packet.is_empty() else bytes(packet), Path(photo))
    return True, disputes


def _read(path: str) -> Packet | None:
    try:
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, never raises
            return None
        with Path(path).open("rb") as file:
            data = file.read(MAX_SIDECAR_BYTES + 1)
    except OSError as error:
        raise DataFileError(f"{path}: {error.strerror}. Check its permissions.") from None
    if len(data) > MAX_SIDECAR_BYTES:
        raise DataFileError(
            f"{path}: larger than the limit of {MAX_SIDECAR_BYTES >> 20} MiB a sidecar. "
            "Move it away."
        )
    return Packet(data.lstrip(), path) if data.strip() else None


def _embedded(photo: str) -> Packet | None:
    """Cameras pad their packets, and some write broken ones, which nobody can put right."""
    if data := embedded_xmp(photo):
        with suppress(DataFileError):
            return Packet(data.strip(b"\0 \t\r\n"))
    return None


def _replace(sidecar: Path, data: bytes | None, photo: Path) -> None:
    """Change the sidecar wholly or not at all. A new one is as private as its photo."""
    try:
        target, existed = sidecar.resolve(), sidecar.exists()
        if existed:
            target.open("ab").close()  # a sidecar that is write-protected is not to be replaced
        if data is None:
            target.unlink()
            return
        draft = target.with_name(f".subface-{secrets.token_hex(8)}")
        create_like(draft, [target if existed else photo])
        try:
            with draft.open("wb") as file:
                file.write(data)
                if existed:  # it holds other people's work, which a power cut must not cost
                    file.flush()
                    os.fsync(file.fileno())
                    _keep_access(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataFileError(
            f"{sidecar}: {error.strerror}. Allow writing to it and to its folder."
        ) from None


def _keep_access(old: Path, new: Path) -> None:
    """Other programs must still be able to change the sidecar, where the file system cares."""
    with suppress(OSError, AttributeError):  # Windows has no chown
        shutil.chown(new, group=old.stat().st_gid)
        shutil.chown(new, user=old.stat().st_uid)
    with suppress(OSError):
        shutil.copymode(old, new)
