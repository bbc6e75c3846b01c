"""The files beside a photo: which of them describe it, reading them, and replacing our own."""
# ruff: noqa: PTH113, PTH122 - unlike Path's methods, these never raise

import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from subface.errors import DataFileError
from subface.files.folders import RAW_SUFFIXES
from subface.files.outputs import create_like
from subface.library.xmp.packet import NAMESPACES, Packet

# Sidecars with long histories of masks and brush strokes reach a few megabytes.
MAX_SIDECAR_BYTES = 32 << 20
# What `replace` leaves behind if it is killed.
DRAFT = re.compile(r"\.subface-[0-9a-f]{16}")


def own_path(photo: str) -> str:
    """`PHOTO.EXT.xmp`, as digiKam and Immich name it. subface writes no other."""
    return f"{photo}.xmp"


def shared_path(photo: str) -> str:
    """Lightroom's `PHOTO.xmp`, which may belong to another file of the same stem."""
    return f"{os.path.splitext(photo)[0]}.xmp"


def is_another_files(packet: Packet, photo: str, *, shared: bool) -> bool:
    """Whether a sidecar describes another file of the photo's stem, such as its raw file."""
    stem, suffix = os.path.splitext(photo)
    if owner := packet.text("photoshop:SidecarForExtension"):
        return f".{owner}".lower().replace("jpeg", "jpg") != suffix.lower().replace("jpeg", "jpg")
    others = RAW_SUFFIXES - {suffix.lower()} if shared else ()
    return any(os.path.isfile(stem + end) for one in others for end in (one, one.upper()))


def read_bytes(path: str) -> bytes:
    """A small file's content. One that is absent has none."""
    try:
        if not os.path.isfile(path):
            return b""
        with Path(path).open("rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, MAX_SIDECAR_BYTES + 1))
    except OSError as error:
        raise DataFileError(f"{path}: {error.strerror}. Check its permissions.") from None
    if len(data) > MAX_SIDECAR_BYTES:
        raise DataFileError(
            f"{path}: larger than the limit of {MAX_SIDECAR_BYTES >> 20} MiB a sidecar. "
            "Move it away."
        )
    return data


def is_ours(path: str) -> bool:
    """Whether a file can be read and has marks of subface's. It is not parsed."""
    with suppress(DataFileError):
        return NAMESPACES["subface"].encode() in read_bytes(path)
    return False


def read(path: str) -> Packet | None:
    data = read_bytes(path).lstrip()
    return Packet(data, path) if data else None


def replace(sidecar: Path, data: bytes | None, photo: Path) -> None:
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
