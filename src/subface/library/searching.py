"""Searching the index by people and dates. The command, Python and the page all come here."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from subface.files.periods import DateLike, Period
from subface.library import locations
from subface.library.results import FoundPhoto, PhotoMatch, PhotoPage
from subface.people.lookup import Who, look_up, whole_number
from subface.storage.store import Store
from subface.storage.views import PhotoRow


@dataclass(frozen=True)
class PhotoQuery:
    """Which photos and videos are wanted. They come in order of date, and the undated ones last.

    Attributes
    ----------
    people : list of str, Person or int
        All of them must be in a photo. With nobody, any photo will do.
    any : bool
        One of the people is enough.
    since, until : str, int or date, optional
        "2015", "2015-06" or "2015-06-30". Both ends are included, and undated photos left out.
    newest_first : bool
    offset, limit : int
        The part of the answer to return; by default all of it.
    """

    people: Iterable[Who] = ()
    any: bool = False
    since: DateLike | None = None
    until: DateLike | None = None
    newest_first: bool = False
    offset: int = 0
    limit: int | None = None

    def __post_init__(self) -> None:
        several = isinstance(self.people, Iterable) and not isinstance(self.people, str)
        object.__setattr__(self, "people", tuple(self.people) if several else (self.people,))
        Period.of(self.since, self.until)
        whole_number("offset", self.offset)
        whole_number("limit", 0 if self.limit is None else self.limit)


class _Selection(NamedTuple):
    """A query's rows, with the `times` of its people in each video, and a `PhotoPage`'s counts."""

    rows: list[PhotoRow]
    times: dict[int, tuple[float, ...]]
    total: int
    undated: int


def search(store: Store, query: PhotoQuery, *, faceless: bool = True) -> PhotoPage:
    """In a transaction. `faceless` photos have only their metadata's word for the people."""
    rows, times, total, undated = _select(store, query, faceless=faceless)
    seconds = store.files.videos(photo for _, photo, _ in rows)
    matches = tuple(
        PhotoMatch(
            photo,
            tuple(map(int, faces.split(","))) if faces else (),
            taken,
            times.get(photo, ()),
            seconds.get(photo),
        )
        for taken, photo, faces in rows
    )
    return PhotoPage(matches, total, undated)


def find_files(store: Store, query: PhotoQuery) -> tuple[dict[int, FoundPhoto], int]:
    """Each photo's files, in order of date and then of path, and the `undated` count."""
    rows, times, _, undated = _select(store, query, faceless=True)
    paths, found = store.files.paths(photo for _, photo, _ in rows), {}
    for taken, photo, _ in rows:
        if copies := paths.get(photo):
            copies.remove(source := locations.first_present(copies))
            found[photo] = FoundPhoto(source, tuple(copies), None, taken, times.get(photo, ()))
    # A tilde sorts after any date.
    order = sorted(found, key=lambda photo: f"{found[photo].taken or '~'} {found[photo].source}")
    return {photo: found[photo] for photo in order}, undated


def _select(store: Store, query: PhotoQuery, *, faceless: bool) -> _Selection:
    if people := sorted({look_up(store, who).person for who in query.people}):
        least, ids = 1 if query.any else len(people), store.mentions.ids_of(people)
        rows = store.views.photos(people, ids, least, faceless=faceless)
    else:
        rows = store.views.all_photos()
    undated, period = [row for row in rows if not row[0]], Period.of(query.since, query.until)
    first, last = period.first.isoformat(), period.last.isoformat()
    dated = (row for row in rows if row[0] and first <= row[0][:10] <= last)
    rows = sorted(dated, key=itemgetter(0), reverse=query.newest_first)
    if query.since is None and query.until is None:
        rows, undated = rows + undated, []
    shown = rows[query.offset :][: query.limit]
    return _Selection(shown, store.views.times(people), len(rows), len(undated))
