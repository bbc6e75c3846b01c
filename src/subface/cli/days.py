"""`subface attendance`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from subface.cli import options
from subface.cli.output import count, open_gallery, print_records, print_table, remark

if TYPE_CHECKING:
    from subface.watching.days import AttendeeDay


@click.command()
@options.gallery
@options.since
@options.until
@options.json
@options.csv
def attendance(gallery: Path, since: str | None, until: str | None, json: bool, csv: bool) -> None:
    """Print a row for each person and day, from logged visits and scanned photos and videos.

    A day on which no face at all was seen has no rows.
    """
    from subface.api.commands import attendance
    from subface.watching.days import AttendeeDay

    options.check_one_format(json, csv)
    with open_gallery(gallery) as opened:
        rows = attendance(opened, since=since, until=until)
    if json or csv:
        print_records(AttendeeDay, rows, as_json=json)
    elif rows:
        print_table(("Date", "Name", "Present", "First", "Last", "Count"), map(_readable, rows))
    if rows.undated:
        remark(f"Left out for lack of a date: {count(rows.undated, 'scanned file')}.")
    if not rows:
        remark("Nobody is enrolled, or no face was seen then. Visits come from watch --log.")


def _readable(row: "AttendeeDay") -> tuple[object, ...]:
    first, last = (moment and f"{moment:%H:%M:%S}" for moment in (row.first, row.last))
    return row.date, row.name, "yes" if row.present else "no", first, last, row.count
