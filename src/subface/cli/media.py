"""`subface watch` and `cluster`."""

import dataclasses
import io
import re
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from subface.cli.identify import clock, print_faces_csv
from subface.cli.options import (
    FALSE_ALARMS,
    Cropped,
    Csv,
    FalseAlarms,
    GalleryPath,
    Jobs,
    Json,
    MethodName,
    MinFace,
    Top,
    WhichFace,
    check_one_format,
)
from subface.cli.output import (
    count,
    open_gallery,
    print_csv,
    print_json,
    print_line,
    print_table,
    progress,
    remark,
)
from subface.errors import InputError

if TYPE_CHECKING:
    from subface.gallery.appearances import Appearance
    from subface.library.clustering import Clustering

commands = typer.Typer()


@commands.command()
def watch(
    gallery: GalleryPath,
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A camera's number, from 0, or a stream's address."),
    ],
    top: Top = 1,
    false_alarms: FalseAlarms = FALSE_ALARMS,
    min_face: MinFace = None,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record a video with boxes and names here.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for a silent stream.")
    ] = 10,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Report who comes and goes before a camera or in a stream, until Ctrl-C."""
    check_one_format(json, csv)
    if re.match(r"\w{2,}:[/\\]", str(gallery)):
        # The gallery's own error would print the address, with its password.
        raise InputError("The gallery comes first: subface watch GALLERY SOURCE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    with open_gallery(gallery) as opened:
        watching = opened.watch(
            source,
            top=top,
            false_alarms=false_alarms,
            min_face=min_face,
            annotate=annotate,
            timeout=timeout,
        )
        remark("Watching. Ctrl-C stops.")
        with _on_interrupt(watching.stop):
            if csv:
                finished = (one for one in watching if one.end is not None)
                print_faces_csv(finished, min(top, len(opened.people())))
            else:
                for one in watching:
                    print_json(one) if json else print_line(_sentence(one, top))
    remark(
        f"{'Stopped' if watching.stopped else 'The source ended'} at {clock(watching.seconds)}: "
        f"{count(watching.frames, 'frame')} examined, {watching.dropped:,} dropped."
    )
    if watching.recorded is not None:
        remark(f"Video: {watching.recorded}")


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM calls `stop`, so that the last rows and the video are whole."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def interrupted(*_: object) -> None:
        restore()
        stop()

    for number in usual:
        signal.signal(number, interrupted)
    try:
        yield
    finally:
        restore()


def _sentence(one: "Appearance", top: int) -> str:
    times = f"{clock(one.start):>9} to {clock(one.end) or 'now':<9}"
    line = f"{times} track {one.track:<3} {one.name or 'unknown'}"
    if one.score is not None:
        line += f"  (score {one.score:.3f}, threshold {one.threshold:.3f})"
    if top > 1:
        line += "  " + ", ".join(f"{other.name} {other.score:.3f}" for other in one.candidates)
    return line


@commands.command()
def cluster(
    sources: Annotated[
        list[str], typer.Argument(metavar="FOLDER", help="Folders of photos, or photos.")
    ],
    output: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the contact sheets.")
    ] = Path("subface-groups"),
    copy_to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Copy the photos here, into a folder for each group."),
    ] = None,
    method: MethodName = None,
    cropped: Cropped = False,
    min_face: MinFace = None,
    face: WhichFace = None,
    jobs: Jobs = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Group the faces in unlabelled photos by person."""
    from subface.library.clustering import cluster

    check_one_format(json, csv)
    with progress("Reading photos") as advance:
        result = cluster(
            sources,
            method=method,
            output=output,
            copy_to=copy_to,
            cropped=cropped,
            min_face=min_face,
            face=face,
            jobs=jobs,
            progress=advance,
        )
    if json:
        for one in result.faces:
            print_json(one)
    elif csv:
        rows = (dataclasses.astuple(one) for one in result.faces)
        print_csv(
            ("source", "status", "group", "x", "y", "width", "height", "error"),
            ((*first, *(box or [None] * 4), error) for *first, box, error in rows),
        )
    else:
        _print_groups(result)
    _sum_up(result, copy_to)
    if any(one.error for one in result.faces):
        raise typer.Exit(2)


def _print_groups(result: "Clustering") -> None:
    from subface.library.clustering import group_name

    sizes = Counter(one.group for one in result.faces if one.group)
    first = {one.group: one.source for one in reversed(result.faces)}
    if sizes:
        rows = [(group_name(n, len(sizes)), sizes[n], first[n]) for n in sorted(sizes)]
        print_table(("Group", "Faces", "First photo"), rows)


def _sum_up(result: "Clustering", copy_to: Path | None) -> None:
    for one in result.faces:
        if one.error:
            remark(f"Error: {one.error}")
    tally = Counter(one.status for one in result.faces)
    groups = max((one.group or 0 for one in result.faces), default=0)
    remark(
        f"{count(tally['grouped'], 'face')} in {count(groups, 'group')}; "
        f"{count(tally['no_face'], 'photo')} without a face, {tally['error']:,} unreadable."
    )
    for sheet in result.sheets:
        remark(f"Contact sheet: {sheet}")
    if copy_to is not None and groups:
        remark(f"Name the folders in {copy_to}, then: subface enroll people.db {copy_to}")
