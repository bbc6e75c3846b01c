"""Searching the index by people and dates. The command, Python and the page all come here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from subface.files.periods import DateLike, Period
from subface.library import locations
from subface.library.results import FoundPhoto, PhotoMatch, PhotoPage
from subface.people.lookup import Who, look_up, whole_number
from subface.storage.store import Store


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


def search(store: Store, query: PhotoQuery, *, faceless: bool = True) -> PhotoPage:
    """In a transaction. `faceless` photos have only their metadata's word for the people."""
    if people := {look_up(store, who).person for who in query.people}:
        least, ids = 1 if query.any else len(people), store.mentions.ids_of(people)
        rows = store.views.photos(sorted(people), ids, least, faceless=faceless)
    else:
        rows = store.views.all_photos()
    undated, period = [row for row in rows if not row[0]], Period.of(query.since, query.until)
    first, last = period.first.isoformat(), period.last.isoformat()
    dated = (row for row in rows if row[0] and first <= row[0][:10] <= last)
    rows = sorted(dated, reverse=query.newest_first)
    if query.since is None and query.until is None:
        rows, undated = rows + undated, []
    shown = rows[query.offset :][: query.limit]
    seconds, times = store.files.videos(photo for _, photo, _ in shown), defaultdict(set)
    for face in (face for video in seconds for face in store.faces.of_photo(video)):
        if face.person in people and face.time is not None:
            times[face.photo].add(face.time)
    matches = tuple(
        PhotoMatch(
            photo,
            tuple(map(int, faces.split(","))) if faces else (),
            taken,
            tuple(sorted(times[photo])) if photo in seconds else (),
            seconds.get(photo),
        )
        for taken, photo, faces in shown
    )
    return PhotoPage(matches, len(rows), len(undated))


def with_files(store: Store, matches: Sequence[PhotoMatch]) -> dict[int, FoundPhoto]:
    """Each photo's files, in order of date and then of path."""
    paths, found = store.files.paths(one.photo for one in matches), []
    for one in (one for one in matches if one.photo in paths):
        source = locations.first_present(copies := paths[one.photo])
        copies.remove(source)
        found.append((one.photo, FoundPhoto(source, tuple(copies), None, one.taken, one.times)))
    found.sort(key=lambda pair: (not pair[1].taken, pair[1].taken, pair[1].source))
    return dict(found)
