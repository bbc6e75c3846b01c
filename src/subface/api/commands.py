"""The library's commands as functions. Each takes an open `Gallery`, or the path of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from subface.api.browsing import index_of, person_ids
from subface.api.gallery import Gallery
from subface.api.library import Library
from subface.errors import InputError
from subface.faces.search import FaceSearch
from subface.files.outputs import OutputFolder
from subface.library import locations
from subface.library.results import FoundPhoto, Group, Naming, Scan, Tagging
from subface.library.updating import catch_up, update_groups
from subface.parallel import Progress
from subface.people.lookup import PersonLike
from subface.recognizer import MethodLike, Recognizer
from subface.storage.index_store import IndexStore
from subface.storage.index_views import Page

PathLike: TypeAlias = str | os.PathLike[str]
GalleryLike: TypeAlias = Gallery | PathLike


def scan(
    gallery: GalleryLike,
    *folders: PathLike | Iterable[PathLike],
    method: MethodLike = None,
    min_face: int | None = None,
    cropped: bool = False,
    reread: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Index every face in some folders, name the enrolled people's, and group the rest.

    Only new and changed files are decoded, and the photos are only ever read. A scan that is
    killed keeps its work, and the same call finishes it.

    Parameters
    ----------
    gallery : Gallery or path
        A gallery is created if there is none at the path.
    *folders : paths, or lists of them
        Folders or photos. By default, the folders that were scanned before.
    method : str or Recognizer, optional
        For a new or empty gallery. Any other must have it already.
    min_face, cropped : optional
        As in `Recognizer.detect`, for the files that are decoded.
    reread : bool, default False
        Decode every file, to add faces that were missed or erased. Corrections are kept.
    jobs : int, optional
        The cores to use.
    progress : callable, optional
        Called with (done, total) files.

    Returns
    -------
    Scan
    """
    from subface.library.scanning import Scanner, ScanOptions, check_sources

    options = ScanOptions(FaceSearch(cropped, min_face), reread, jobs, progress)
    sources = [locations.absolute(folder) for folder in _flat(folders)]
    if method is not None:
        method = Recognizer(method)
        _ = method.pairs  # refuses a method that cannot group faces, before a gallery has it
    if not isinstance(gallery, Gallery) and not os.path.lexists(gallery):
        check_sources(sources, [])
        gallery = Gallery.create(gallery, method, exist_ok=True)
        opening: AbstractContextManager[Gallery] = gallery
    else:
        opening = _opened(gallery)
    with opening as opened:
        opened._use_method(method)
        scanner = Scanner(index_of(opened), options)
        scanner.run(sources)
        held = Library(opened).summary()
    return Scan(
        **scanner.counts,
        errors=tuple(scanner.errors),
        photos=held.photos,
        faces=held.faces,
        named=held.named,
        groups=held.groups,
    )


def groups(
    gallery: GalleryLike, *, output: PathLike | None = None, progress: Progress | None = None
) -> list[Group]:
    """List the indexed faces that have no name yet, by person.

    Parameters
    ----------
    gallery : Gallery or path
    output : path, optional
        A folder for contact sheets that show the groups.
    progress : callable, optional
        Called with (done, total) faces if a new face model makes the index embed them again.

    Returns
    -------
    list of Group
        The largest first. A face like no other is a group of its own.
    """
    with _opened(gallery) as opened:
        index = _current(opened, progress)
        update_groups(index, everyone=False)  # what a killed scan left
        with index.reading():
            _check_output(index, output)
            members: dict[int, list[int]] = {}
            for face in index.faces.waiting():
                members.setdefault(face.group, []).append(face.photo)
            paths = index.files.paths({photo for one in members.values() for photo in one})
            found = []
            for group, faces in index.views.groups(Page()):
                photos = {path for photo in members[group] for path in paths.get(photo, ())}
                person = index.store.by_person.get(index.views.resembled(group, faces) or 0)
                found.append(Group(group, faces, tuple(sorted(photos)), person and person.name))
        if output is not None:
            from subface.api.sheets import write_index_sheets

            write_index_sheets(OutputFolder(output), Library(opened), found)
    return found


def name(gallery: GalleryLike, group: int, name: PersonLike) -> Naming:
    """Name a group: enrol its best few faces, and name that person everywhere in the index.

    Parameters
    ----------
    gallery : Gallery or path
    group : int
        An id from `groups`.
    name : str or Person
        A name that is enrolled already adds the group to that person.

    Returns
    -------
    Naming
    """
    with _opened(gallery) as opened:
        return Library(opened).name(group, name)


def find(
    gallery: GalleryLike,
    *names: PersonLike | Iterable[PersonLike],
    any: bool = False,
    copy_to: PathLike | None = None,
    progress: Progress | None = None,
) -> list[FoundPhoto]:
    """List the indexed photos that show all of these people. No photo is read.

    Parameters
    ----------
    gallery : Gallery or path
    *names : str or Person, or lists of them
    any : bool, default False
        List the photos that show at least one of them.
    copy_to : path, optional
        A folder that gets a copy of each photo. No file in it is replaced.
    progress : callable, optional
        As in `groups`.

    Returns
    -------
    list of FoundPhoto
        Sorted by path. Copies of a photo count once.
    """
    with _opened(gallery) as opened:
        index = _current(opened, progress)
        with index.reading():
            ids = person_ids(index, _flat(names))
            photos = index.views.photos(ids, 1 if any else len(ids), Page())
            paths = index.files.paths(photo for photo, _ in photos)
    found = sorted(map(_found, paths.values()), key=lambda photo: photo.source)
    return found if copy_to is None else list(_copied(found, OutputFolder(copy_to)))


def tag(gallery: GalleryLike, *, progress: Progress | None = None) -> list[Tagging]:
    """Write `PHOTO.EXT.xmp`, with face regions and names, beside each photo with a named face.

    Whatever else a sidecar holds is kept. Names from an earlier call that no longer hold are
    taken out.

    Parameters
    ----------
    gallery : Gallery or path
    progress : callable, optional
        Called with (done, total) files.

    Returns
    -------
    list of Tagging
        Sorted by path. A file that fails does not stop the rest.
    """
    from subface.library.tagging import write_sidecars

    with _opened(gallery) as opened:
        return list(write_sidecars(_current(opened, progress), progress))


def reject(gallery: GalleryLike, name: PersonLike, *photos: PathLike | Iterable[PathLike]) -> int:
    """Say that a person is not in these photos. Every later scan remembers it.

    Parameters
    ----------
    gallery : Gallery or path
    name : str or Person
    *photos : paths, or lists of them
        As `find` lists them.

    Returns
    -------
    int
        The number of faces that lost the name.
    """
    with _opened(gallery) as opened:
        index, faces = _current(opened, None), set()
        with index.reading():
            (person,) = person_ids(index, [name])
            for path in _flat(photos):
                file = index.files.at(locations.absolute(path))
                rows = [] if file is None else index.faces.of_photo(file.photo)
                if not (own := [row.id for row in rows if row.likeliest == person]):
                    raise InputError(
                        f"{path}: the index has no face of {index.store.by_person[person].name} "
                        "in this file. Give the path as find prints it."
                    )
                faces.update(own)
        Library(opened).reject(faces, person)
    return len(faces)


def ignore(gallery: GalleryLike, *groups: int | Iterable[int]) -> int:
    """Keep the faces of these groups out of every group and name, through every later scan.

    Parameters
    ----------
    gallery : Gallery or path
    *groups : int, or lists of them
        Ids from `groups`.

    Returns
    -------
    int
        The number of faces.
    """
    with _opened(gallery) as opened:
        return Library(opened).ignore_group(*_flat(groups))


def unscan(gallery: GalleryLike, *folders: PathLike | Iterable[PathLike]) -> int:
    """Erase the index of some folders, or all of it. The enrolled people and the photos stay.

    Parameters
    ----------
    gallery : Gallery or path
    *folders : paths, or lists of them
        They need not exist any more. With none, the gallery is left without any path.

    Returns
    -------
    int
        The number of files that were forgotten.
    """
    chosen = [locations.absolute(folder) for folder in _flat(folders)]
    with _opened(gallery) as opened:
        index = index_of(opened)
        if not folders:
            with index.looking() as scanned:
                count = len(index.files.everything()) if scanned else 0
            Library(opened).drop()
            return count
        with index.writing():
            files = index.files.ids_by_path()
            gone = [file for path, file in files.items() if locations.is_within(path, chosen)]
            for file in gone:
                index.files.forget(file)
            for folder in index.files.folders():
                if locations.is_within(folder, chosen):
                    index.files.forget_folder(folder)
            index.forget_photos_without_files()
        return len(gone)


def _opened(gallery: GalleryLike) -> AbstractContextManager[Gallery]:
    return nullcontext(gallery) if isinstance(gallery, Gallery) else Gallery.open(gallery)


def _current(gallery: Gallery, progress: Progress | None) -> IndexStore:
    index = index_of(gallery)
    catch_up(index, progress)
    return index


def _flat(given: Iterable[Any]) -> list[Any]:
    """Arguments that may each be one value or a list."""
    lists = (
        [one] if isinstance(one, str) or not isinstance(one, Iterable) else one for one in given
    )
    return [value for values in lists for value in values]


def _check_output(index: IndexStore, output: PathLike | None) -> None:
    scanned = [folder for folder, given in index.files.folders().items() if given]
    if output is not None and locations.is_within(locations.absolute(output), scanned):
        raise InputError(
            f"{output} lies in a scanned folder, so the faces on the sheets would be indexed too. "
            "Name another output folder."
        )


def _found(paths: list[str]) -> FoundPhoto:
    if len(paths) == 1:
        return FoundPhoto(paths[0])
    source = locations.first_present(paths)
    return FoundPhoto(source, tuple(path for path in paths if path != source))


def _copied(photos: list[FoundPhoto], folder: OutputFolder) -> Iterator[FoundPhoto]:
    for photo in photos:
        if os.access(photo.source, os.R_OK):
            folder.copy(Path(photo.source))
            yield photo
        else:
            remedy = "Plug its drive in, or scan again if it has moved."
            yield replace(photo, error=f"{photo.source}: it cannot be read. {remedy}")
