"""The library's commands as functions. Each takes an open `Gallery`, or the path of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

from subface.api.gallery import Gallery
from subface.api.library import Library, PathLike
from subface.faces.results import Change
from subface.faces.search import FaceSearch
from subface.files.periods import DateLike
from subface.library import locations
from subface.library.results import Found, Group, Naming, Scan, Tagging
from subface.parallel import Progress
from subface.people.lookup import PersonLike
from subface.recognizer import MethodLike, Recognizer
from subface.watching.days import AttendeeDays

GalleryLike: TypeAlias = Gallery | PathLike


def scan(
    gallery: GalleryLike,
    *folders: PathLike | Iterable[PathLike],
    exclude: str | Iterable[str] = (),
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
        Folders, photos or videos. By default, the folders that were scanned before.
    exclude : str or list of str, optional
        Shell patterns for the names, or the ends of the paths, of files and folders to leave out.
        Later scans remember them, until one is given the pattern "".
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
    from subface.library.scanning import check_sources

    sources = locations.absolutes(_flat(folders))
    if method is not None:
        method = Recognizer(method)
        _ = method.pairs  # refuses a method that cannot group faces, before a gallery has it
    if not isinstance(gallery, Gallery) and not os.path.lexists(gallery):
        check_sources(sources, [])
        FaceSearch(cropped, min_face)  # nor does a bad option leave a gallery behind
        opening: AbstractContextManager[Gallery] = Gallery.create(gallery, method, exist_ok=True)
    else:
        opening = _opened(gallery)
    with opening as opened:
        opened.use_method(method)
        library = Library(opened, progress)
        return library.scan(
            sources, exclude=exclude, min_face=min_face, cropped=cropped, reread=reread, jobs=jobs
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
    with _library(gallery, progress) as library:
        return library.groups_with_paths(output=output)


def name(gallery: GalleryLike, group: int, name: PersonLike) -> Naming:
    """Name a group: enrol its best few faces, and name that person everywhere in the index.

    Parameters
    ----------
    gallery : Gallery or path
    group : int
        An id from `groups`. Faces that have joined the group since it was listed are left out.
    name : str or Person
        A name that is enrolled already adds the group to that person.

    Returns
    -------
    Naming
    """
    with _library(gallery) as library:
        return library.name(group, name)


def find(
    gallery: GalleryLike,
    *names: PersonLike | Iterable[PersonLike],
    any: bool = False,
    since: DateLike | None = None,
    until: DateLike | None = None,
    copy_to: PathLike | None = None,
    progress: Progress | None = None,
) -> Found:
    """List the indexed photos and videos that show all of these people.

    Parameters
    ----------
    gallery : Gallery or path
    *names : str or Person, or lists of them
    any : bool, default False
        List the photos that show at least one of them.
    since, until : str, int or date, optional
        "2015", "2015-06" or "2015-06-30". Both ends are included, and undated photos left out.
    copy_to : path, optional
        A folder that gets each shot once, at its best size, under a name that starts with its
        date. No file in it is replaced.
    progress : callable, optional
        As in `groups`.

    Returns
    -------
    Found
        A list of `FoundPhoto` in order of date, then the undated by path. Copies count once.
    """
    with _library(gallery, progress) as library:
        return library.find(_flat(names), any=any, since=since, until=until, copy_to=copy_to)


def tag(
    gallery: GalleryLike, *, dry_run: bool = False, progress: Progress | None = None
) -> list[Tagging]:
    """Write `PHOTO.EXT.xmp`, with face regions and names, beside each photo with a named face.

    Whatever else a sidecar holds is kept. Names from an earlier call that no longer hold are
    taken out.

    Parameters
    ----------
    gallery : Gallery or path
    dry_run : bool, default False
        Give the same results, and change no file.
    progress : callable, optional
        Called with (done, total) files.

    Returns
    -------
    list of Tagging
        Sorted by path. A file that fails does not stop the rest.
    """
    with _library(gallery, progress) as library:
        return library.tag(dry_run=dry_run)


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
    with _library(gallery) as library:
        return library.reject_in(_flat(photos), name)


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
    with _library(gallery) as library:
        return library.ignore_group(*_flat(groups))


def unscan(
    gallery: GalleryLike, *folders: PathLike | Iterable[PathLike], dormant: bool = False
) -> int:
    """Erase the index of some folders, or all of it, with what was said about their faces.

    The enrolled faces and the photos stay. This cannot be undone, nor can any earlier change.

    Parameters
    ----------
    gallery : Gallery or path
    *folders : paths, or lists of them
        They need not exist any more, and later scans leave them out until they are named again.
        With none, the gallery is left without any path.
    dormant : bool, default False
        Erase what was said about faces whose photos are gone; without folders, nothing else.

    Returns
    -------
    int
        The number of files that were forgotten.
    """
    chosen = _flat(folders)
    if folders and not chosen and not dormant:
        return 0  # an empty list is no request to erase everything
    with _library(gallery) as library:
        return library.unscan(*chosen, dormant=dormant).files


def undo(gallery: GalleryLike) -> Change:
    """Take back the last change to a gallery. Call it again for the one before.

    Parameters
    ----------
    gallery : Gallery or path

    Returns
    -------
    Change
        The one that was taken back.

    Raises
    ------
    UndoError
        If nothing has been changed since the last erasure.
    """
    with _opened(gallery) as opened:
        return opened.undo()


def attendance(
    gallery: GalleryLike, *, since: DateLike | None = None, until: DateLike | None = None
) -> AttendeeDays:
    """Say who was there on each day, by the logged visits and the scanned photos and videos.

    Parameters
    ----------
    gallery : Gallery or path
    since, until : str, int or date, optional
        "2015", "2015-06" or "2015-06-30". Both ends are included.

    Returns
    -------
    list of AttendeeDay
        Everyone's row for each day on which any face was seen, by date and then by name.
    """
    with _library(gallery) as library:
        return library.attendance(since=since, until=until)


def _opened(gallery: GalleryLike) -> AbstractContextManager[Gallery]:
    return nullcontext(gallery) if isinstance(gallery, Gallery) else Gallery.open(gallery)


@contextmanager
def _library(gallery: GalleryLike, progress: Progress | None = None) -> Iterator[Library]:
    with _opened(gallery) as opened:
        yield Library(opened, progress)


def _flat(given: Iterable[Any]) -> list[Any]:
    """Arguments that may each be one value or a list."""
    lists = (
        [one] if isinstance(one, str) or not isinstance(one, Iterable) else one for one in given
    )
    return [value for values in lists for value in values]
