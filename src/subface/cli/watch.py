"""`subface watch`."""

import io
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from subface.cli import attendance, options
from subface.cli.attendance import print_attendance
from subface.cli.identify import print_faces_csv
from subface.cli.options import (
    PATH,
    check_one_format,
)
from subface.cli.output import (
    count,
    open_gallery,
    print_json,
    print_line,
    remark,
)
from subface.errors import InputError
from subface.video.times import clock

if TYPE_CHECKING:
    from subface.people.appearances import Appearance
    from subface.watching.watch import Watch


@click.command()
@options.gallery
@click.argument("source", help="A camera's number, from 0, or a stream's address.")
@options.top
@options.false_alarms
@options.min_face
@click.option(
    "--annotate", metavar="DIR", type=PATH, help="Record a video with boxes and names here."
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    default=10,
    help="How long to try to get a stream back.",
)
@attendance.summary_option
@attendance.output_option
@options.json
@options.csv
def watch(
    gallery: Path,
    source: str,
    top: int,
    false_alarms: float,
    min_face: int | None,
    annotate: Path | None,
    timeout: float,
    summary: bool,
    output: Path,
    json: bool,
    csv: bool,
) -> None:
    """Report who comes and goes before a camera or in a stream, until Ctrl-C."""
    check_one_format(json, csv)
    if re.match(r"\w{2,}:[/\\]", str(gallery)):
        # The gallery's own error would print the address, with its password.
        raise InputError("The gallery comes first: subface watch GALLERY SOURCE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # OpenCV would add lines of its own to our message about a camera.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    with open_gallery(gallery) as opened:
        watching = opened.watch(
            source,
            top=top,
            false_alarms=false_alarms,
            min_face=min_face,
            annotate=annotate,
            timeout=timeout,
            notify=remark,
        )
        remark("Watching. Ctrl-C stops.")
        with _on_interrupt(watching.stop):
            if summary:
                _summarise(watching, top, output, json=json, csv=csv)
            elif csv:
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


def _summarise(watching: "Watch", top: int, folder: Path, *, json: bool, csv: bool) -> None:
    """Comings and goings become remarks. Who was seen is printed even if the source is lost."""
    try:
        for one in watching:
            remark(_sentence(one, top))
    finally:
        if watching.frames:
            print_attendance(watching.attendance(), folder, json=json, csv=csv)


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
