"""A ZIP archive that is sent while it is written, so that it is never whole in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from subface.files.names import printable
from subface.library.results import Original

_CHUNK = 1 << 20


class _Outbox(list[bytes]):
    """A file that cannot seek, for which `ZipFile` puts each size after the data."""

    def write(self, data: bytes, /) -> int:
        self.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        data = b"".join(self)
        self.clear()
        return data


def zipped(originals: Iterable[Original]) -> Iterator[bytes]:
    """The files as they are, since photos do not compress. missing.txt names any that are away."""
    outbox, missing = _Outbox(), []
    with ZipFile(outbox, "w") as archive:
        for original in originals:
            name = printable(original.name)
            try:
                entry = ZipInfo.from_file(original.source, name, strict_timestamps=False)
                file = Path(original.source).open("rb")  # noqa: SIM115 - a later error must show
            except OSError as error:
                missing.append(f"{name}: {error.strerror}\n")
                continue
            with file, archive.open(entry, "w") as member:
                while chunk := file.read(_CHUNK):
                    member.write(chunk)
                    yield outbox.take()
        if missing:
            archive.writestr("missing.txt", "".join(missing))
    yield outbox.take()
