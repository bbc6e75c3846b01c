"""`--summary`, which `identify` and `watch` share."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subface.cli.options import PATH
from subface.cli.output import (
    count,
    open_gallery,
    print_records,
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
    from subface.watching.attendance import Attendee

    people = attendance.people
    if json or csv:
        print_records(Attendee, people, as_json=json)
    else:
        print_table(("Name", "Present", "First", "Last", "Count"), map(_readable, people))
    present = sum(one.present for one in people)
    remark(
        f"{present:,} of {count(len(people), 'person', 'people')} present; "
        f"{count(attendance.unknown_count, 'unknown face')}."
    )
    if attendance.errors and present < len(people):
        remark("Not everything could be read, so someone who seems absent may have been there.")
    if sheet := attendance.write_sheet(folder):
        remark(f"Check the unknown faces: {sheet}")


def _readable(one: "Attendee") -> tuple[object, ...]:
    return one.name, "yes" if one.present else "no", _shown(one.first), _shown(one.last), one.count


def _shown(moment: "Moment | None") -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if isinstance(moment, datetime) else clock(moment)
