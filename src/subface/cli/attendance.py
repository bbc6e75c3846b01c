"""`--summary`, which `identify` and `watch` share."""

import dataclasses
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subface.cli.options import PATH
from subface.cli.output import (
    count,
    open_gallery,
    print_csv,
    print_json,
    print_table,
    progress,
    remark,
)
from subface.video.times import clock

if TYPE_CHECKING:
    from subface.watching.attendance import Attendance, Attendee, Moment

summary_option = click.option(
    "--summary", is_flag=True, help="Print one row for each enrolled person, present or absent."
)
output_option = click.option(
    "--output",
    metavar="DIR",
    type=PATH,
    default="subface-unknown",
    help="The folder for --summary's sheet of unknown faces.",
)

_KEYS = ("name", "present", "first", "last", "count")


def take_attendance(
    gallery: Path,
    sources: tuple[str, ...],
    options: dict[str, Any],
    folder: Path,
    *,
    json: bool,
    csv: bool,
) -> None:
    """`identify --summary`. The `options` are keywords of `Gallery.attendance`."""
    from subface.people.identification import list_photos
    from subface.video.frames import VIDEO_SUFFIXES

    # An earlier sheet that lies among the photos must not be taken for one of them.
    written = (folder, options["annotate"], options["copy_to"])
    with open_gallery(gallery) as opened, progress("Identifying") as advance:
        photos = list_photos(sources, outputs=written, also=VIDEO_SUFFIXES)
        attendance = opened.attendance(photos, progress=advance, **options)
    for error in attendance.errors:
        remark(f"Error: {error}")
    print_attendance(attendance, folder, json=json, csv=csv)
    if options["annotate"] is not None:
        remark(f"Annotated copies: {options['annotate']}")
    if attendance.errors:
        raise SystemExit(2)


def print_attendance(attendance: "Attendance", folder: Path, *, json: bool, csv: bool) -> None:
    """The rows, and then the sheet, so that a folder that cannot be written loses no row."""
    people = attendance.people
    if json:
        for one in people:
            print_json(dict(zip(_KEYS, _plain(one), strict=True)))
    elif csv:
        # Written as in JSON, which spreadsheets read as TRUE and FALSE.
        rows = ((name, str(here).lower(), *rest) for name, here, *rest in map(_plain, people))
        print_csv(_KEYS, rows)
    else:
        print_table([key.capitalize() for key in _KEYS], map(_readable, people))
    present = sum(one.present for one in people)
    remark(
        f"{present:,} of {count(len(people), 'person', 'people')} present; "
        f"{count(attendance.unknown_count, 'unknown face')}."
    )
    if attendance.errors and present < len(people):
        remark("Not everything could be read, so someone who seems absent may have been there.")
    if sheet := attendance.write_sheet(folder):
        remark(f"Check the unknown faces: {sheet}")


def _plain(one: "Attendee") -> list[object]:
    cells = dataclasses.astuple(one)
    return [cell.isoformat() if isinstance(cell, datetime) else cell for cell in cells]


def _readable(one: "Attendee") -> tuple[object, ...]:
    return one.name, "yes" if one.present else "no", _shown(one.first), _shown(one.last), one.count


def _shown(moment: "Moment | None") -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if isinstance(moment, datetime) else clock(moment)
