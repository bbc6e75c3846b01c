"""`--since` and `--until`: a span of days, of which both ends are included."""

import calendar
import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple, Self, TypeAlias

from subface.errors import InputError

# A year, "2015-06", "2015-06-30" or a date.
DateLike: TypeAlias = str | int | date


class Period(NamedTuple):
    """The days from `first` to `last`."""

    first: date = date.min
    last: date = date.max

    @classmethod
    def of(cls, since: DateLike | None, until: DateLike | None) -> Self:
        """From the start of one year, month or day to the end of another, or an `InputError`."""
        first = date.min if since is None else _days("since", since)[0]
        last = date.max if until is None else _days("until", until)[1]
        if first > last:
            raise InputError(f"`since` is {since}, which comes after `until`, {until}. Swap them.")
        return cls(first, last)


def _days(option: str, given: DateLike) -> tuple[date, date]:
    """The first and the last day of a year, a month or a day."""
    text = given.isoformat()[:10] if isinstance(given, date) else str(given).strip()
    if match := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text):
        year, month, day = match.groups()
        with suppress(ValueError):
            first = date(int(year), int(month or 1), int(day or 1))
            last = first.replace(month=int(month or 12))
            days = calendar.monthrange(last.year, last.month)[1]
            return first, last.replace(day=int(day or days))
    raise InputError(f"`{option}` takes a date such as 2015, 2015-06 or 2015-06-30, not {given!r}.")
