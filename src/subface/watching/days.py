"""Attendance by the day, from the visits that cameras have logged and from dated photos."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from subface.files.periods import Period
from subface.storage.store import Store


@dataclass(frozen=True)
class AttendeeDay:
    """One person on one day.

    Attributes
    ----------
    date : date
        By the clock of the camera.
    name : str
    present : bool
    first, last : datetime or None
        When they were first and last seen, with the offset from UTC if that is known. None for
        someone who is absent, or who is only in photos that state no time of day.
    count : int
        Their visits, their appearances in videos and their faces in photos.
    """

    date: date
    name: str
    present: bool
    first: datetime | None
    last: datetime | None
    count: int


class AttendeeDays(list[AttendeeDay]):
    """The list that `attendance` returns.

    Attributes
    ----------
    undated : int
        The photos and videos that show someone and are left out for lack of a date.
    """

    undated = 0


class _Seen(NamedTuple):
    """A face on one day, with the times that are known of it."""

    day: date
    person: int | None
    moments: tuple[datetime, ...]


def daily_attendance(store: Store, period: Period) -> AttendeeDays:
    """In a transaction, a row for everyone on each day on which any face was seen.

    Another day has no rows, since a camera that was off is no proof of an absence.
    """
    rows, days = AttendeeDays(), defaultdict[date, dict[int | None, list[_Seen]]](dict)
    for one in (*_visits(store, period), *_photos(store)):
        if period.first <= one.day <= period.last:
            days[one.day].setdefault(one.person, []).append(one)
    people = sorted(store.people.items())
    for day, by_person in sorted(days.items()):
        for name, entry in people:
            own = by_person.get(entry.person, [])
            # A photo's time may have no offset, so all are compared as the clocks showed them.
            moments = sorted(
                (moment for one in own for moment in one.moments),
                key=lambda moment: moment.replace(tzinfo=None),
            )
            first, last = (moments[0], moments[-1]) if moments else (None, None)
            rows.append(AttendeeDay(day, name, bool(own), first, last, len(own)))
    rows.undated = store.dates.count_undated()
    return rows


def _visits(store: Store, period: Period) -> Iterator[_Seen]:
    """A visit that lasts past midnight counts on both days."""
    for began, ended, person in store.visits.between(*map(date.isoformat, period)):
        while began <= ended:
            last = datetime.combine(began, time(23, 59, 59), began.tzinfo)
            yield _Seen(began.date(), person, (began, min(ended, last)))
            began = last + timedelta(seconds=1)


def _photos(store: Store) -> Iterator[_Seen]:
    for taken, person, *offsets in store.dates.of_faces():
        start = datetime.fromisoformat(taken)
        moments = tuple(start + timedelta(seconds=int(one or 0)) for one in offsets if "T" in taken)
        day = moments[0].date() if moments else start.date()
        yield _Seen(day, person, tuple(one for one in moments if one.date() == day))
