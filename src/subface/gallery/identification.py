"""Identifying a batch of photos, and the annotated pictures and copies that it can leave."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from subface.errors import InputError, PhotoError
from subface.faces.results import Identification
from subface.files.folders import find_photos
from subface.files.outputs import OutputFolder
from subface.files.photos import PhotoLike, is_one_photo, rereadable, source_path
from subface.parallel import Progress, ordered_map
from subface.video.frames import VIDEO_SUFFIXES, is_video, public_address

Photos: TypeAlias = PhotoLike | Iterable[PhotoLike]
Folder: TypeAlias = str | os.PathLike[str]


def list_photos(
    photos: Photos, *, outputs: Iterable[Folder | None] = (), also: frozenset[str] = frozenset()
) -> list[PhotoLike]:
    """Replace each folder by its photos, but for those in an output folder inside it."""
    listed: list[PhotoLike] = []
    written = [Path(folder).resolve() for folder in outputs if folder is not None]
    for source in [photos] if is_one_photo(photos) else photos:  # type: ignore[union-attr]
        path = source_path(source)
        if address := public_address(path or ""):
            raise InputError(f"{address} is an address, not a file. For a stream, use watch.")
        if path is None or not os.path.isdir(path):  # noqa: PTH112 - never raises
            listed.append(source)  # type: ignore[arg-type]
            continue
        root = Path(path).resolve()
        skipped = [Path(path, out.relative_to(root)) for out in written if root in out.parents]
        found = find_photos([path], also=also)
        listed += [p for p in found if not any(map(p.is_relative_to, skipped))]
    return listed


def identify_batch(
    identify_one: Callable[[PhotoLike], list[Identification]],
    identify_video: Callable[[str, OutputFolder | None], list[Identification]],
    photos: Photos,
    *,
    only: str | None,
    annotate: Folder | None,
    copy_to: Folder | None,
    jobs: int | None,
    progress: Progress | None,
) -> Iterator[Identification]:
    """Each face, and each photo that has none or cannot be read, in the order of the photos."""
    listed = list_photos(photos, outputs=(annotate, copy_to), also=VIDEO_SUFFIXES)
    if copy_to is not None and not all(map(source_path, listed)):
        raise InputError("copy_to copies files, so every photo must be given as a path.")
    pictures = None if annotate is None else OutputFolder(annotate)
    copies = None if copy_to is None else OutputFolder(copy_to)

    def examine(source: PhotoLike) -> tuple[list[Identification], bytes | None]:
        path = source_path(source)
        if is_video(path or ""):
            return [], None  # a worker that held one would keep Ctrl-C waiting
        try:
            source = rereadable(source)
            faces = [face for face in identify_one(source) if only in (None, face.name)]
            if not faces and only is not None:
                return [], None
            picture = None
            if pictures is not None:
                from subface.drawing.annotate import annotated_jpeg

                picture = annotated_jpeg(source, faces)
        except PhotoError as error:
            return [Identification(path, "error", error=str(error))], None
        return faces or [Identification(path, "no_face")], picture

    examined = ordered_map(examine, listed, total=len(listed), jobs=jobs, progress=progress)
    # Files are written here and not by the workers, so that their names do not depend on timing.
    for source, (results, picture) in zip(listed, examined, strict=True):
        path = Path(source_path(source) or "photo")
        if is_video(str(path)):
            results = identify_video(os.fspath(source), pictures)  # type: ignore[arg-type]
        if pictures is not None and picture is not None:
            pictures.write(picture, path, suffix=".jpg")
        if copies is not None:
            for name in sorted({result.name for result in results if result.name}):
                copies.copy(path, group=None if only else name)
        yield from results
