"""Identifying a batch of photos, and the annotated pictures and copies that it can leave."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from subface.errors import InputError, PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Identification
from subface.faces.search import FaceSearch
from subface.files.folders import find_photos
from subface.files.outputs import OutputFolder
from subface.files.photos import PhotoLike, is_one_photo, rereadable, source_path
from subface.parallel import ordered_map
from subface.people.naming import name_templates, placed
from subface.people.query import Query
from subface.recognizer import Recognizer
from subface.storage.store import Store
from subface.video.frames import VIDEO_SUFFIXES, is_video, public_address

Photos: TypeAlias = PhotoLike | Iterable[PhotoLike]
Folder: TypeAlias = str | os.PathLike[str]
# The results for one photo, and its annotated copy if that is wanted.
_Outcome: TypeAlias = tuple[list[Identification], bytes | None]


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


def is_single(photos: Photos) -> bool:
    """Whether this is one photo, as against a folder or several."""
    return is_one_photo(photos) and not os.path.isdir(source_path(photos) or "")  # noqa: PTH112


def identify_batch(store: Store, photos: Photos, query: Query) -> Iterator[Identification]:
    """Each face, and each photo that has none or cannot be read, in the order of the photos."""
    listed = list_photos(photos, outputs=(query.annotate, query.copy_to), also=VIDEO_SUFFIXES)
    if query.copy_to is not None and not all(map(source_path, listed)):
        raise InputError("copy_to copies files, so every photo must be given as a path.")
    pictures = None if query.annotate is None else OutputFolder(query.annotate)
    copies = None if query.copy_to is None else OutputFolder(query.copy_to)
    look = partial(_look_at, store.recognizer, query.search)
    judge = partial(_judge, store, query)
    each = partial(ordered_map, total=len(listed), jobs=query.jobs, progress=query.progress)
    examined: Iterable[_Outcome]
    if query.annotate is None and all(map(source_path, listed)):
        examined = map(judge, each(look, listed, portable=True))
    else:  # drawing needs the names, and so the gallery, which only threads share
        examined = each(lambda source: judge(look(source)), listed)
    # Files are written here and not by the workers, so that their names do not depend on timing.
    for source, (results, picture) in zip(listed, examined, strict=True):
        path = Path(source_path(source) or "photo")
        if is_video(str(path)):
            from subface.people.video_files import identify_video

            results = identify_video(store, query, os.fspath(source), pictures)  # type: ignore[arg-type]
        if pictures is not None and picture is not None:
            pictures.write(picture, path, suffix=".jpg")
        names = sorted({result.name for result in results if result.name})
        if copies is not None and names:
            for group in [None] if query.only else names:
                copies.copy(path, group=group)
        yield from results


class _Seen(NamedTuple):
    """A photo, in a form that can be read again, with its faces or the reason that it has none."""

    source: PhotoLike
    faces: Sequence[Face] = ()
    templates: Templates | None = None
    error: str | None = None


def _look_at(recognizer: Recognizer, search: FaceSearch, source: PhotoLike) -> _Seen:
    if is_video(source_path(source) or ""):
        return _Seen(source)  # naming its tracks needs the gallery, so the caller reads it
    try:
        source = rereadable(source)
        faces = recognizer.find(search.read(source), search)
    except PhotoError as error:
        return _Seen(source, error=str(error))
    return _Seen(source, faces, recognizer.embed(faces))


def _judge(store: Store, query: Query, seen: _Seen) -> _Outcome:
    path = source_path(seen.source)
    if seen.templates is None:
        return [Identification(path, "error", error=seen.error)] if seen.error else [], None
    named = name_templates(store, seen.templates, query.decision, one_photo=True)
    results = placed(named, seen.faces, path)
    for result, face in zip(results, seen.faces, strict=True):
        if query.on_unknown is not None and result.name is None:
            query.on_unknown(result, face)
    if query.only:
        results = [result for result in results if result.name in query.only]
        if {result.name for result in results} != query.only:
            return [], None
    picture = None
    if query.annotate is not None:
        from subface.drawing.annotate import annotated_jpeg

        try:
            picture = annotated_jpeg(seen.source, results)
        except PhotoError as error:
            return [Identification(path, "error", error=str(error))], None
    return results or [Identification(path, "no_face")], picture
