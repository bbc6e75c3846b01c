"""`subface watch`."""

import io
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subface.cli import attendance, options
from subface.cli.attendance import print_attendance
from subface.cli.identify import print_faces_csv, status_of
from subface.cli.options import (
    PATH,
    check_one_format,
)
from subface.cli.output import (
    count,
    open_gallery,
    print_line,
    remark,
)
from subface.errors import InputError
from subface.video.times import clock

if TYPE_CHECKING:
    from subface.watching.visits import Event
    from subface.watching.watch import Watch


@click.command()
@options.gallery
@click.argument(
    "source",
    envvar="SUBFACE_SOURCE",
    help="A camera's number, from 0, or a stream's address. SUBFACE_SOURCE can hold it.",
)
@click.option("--label", metavar="NAME", help="The camera's name in events.")
@click.option("--log", is_flag=True, help="Store each visit in the gallery, for attendance.")
@click.option(
    "--keep-days",
    metavar="N",
    type=float,
    help="Erase unknown visitors after this many days. The gallery remembers it; at first 30.",
)
@click.option("--webhook", metavar="URL", help="Post each event here as JSON.")
@click.option(
    "--linger",
    metavar="SECONDS",
    type=float,
    help="Someone who is back within this time does not arrive again; 30 for a service.",
)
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
    help="How long to wait for a frame: by default 10, and for a service for ever.",
)
@click.option("--trust", metavar="FILE", type=PATH, help="An encrypted stream's own certificate.")
@click.option("--trust-name", metavar="NAME", help="The name in it, if that is not the host.")
@attendance.summary_option
@attendance.output_option
@options.json
@options.csv
def watch(
    gallery: Path,
    source: str,
    top: int,
    summary: bool,
    output: Path,
    json: bool,
    csv: bool,
    **settings: Any,
) -> None:
    """Report who comes and goes before a camera or in a stream, until Ctrl-C.

    With --log or --webhook it is a service: it waits for a camera, and never gives up.
    """
    check_one_format(json, csv)
    if re.match(r"\w{2,}:[/\\]", str(gallery)):
        # The gallery's own error would print the address, with its password.
        raise InputError("The gallery comes first: subface watch GALLERY SOURCE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # OpenCV would add lines of its own to our message about a camera.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    with open_gallery(gallery) as opened:
        watching = opened.watch(source, top=top, notify=remark, **settings)
        remark("Watching. Ctrl-C stops.")
        with _on_interrupt(watching.stop):
            if summary:
                _summarise(watching, top, output, json=json, csv=csv)
            elif csv:
                finished = (one for one in watching if one.end is not None)
                print_faces_csv(finished, min(top, len(opened.people())), ("time", "label"))
            else:
                for one in watching:
                    print_line(one.to_json() if json else _sentence(one, top))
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


def _sentence(one: "Event", top: int) -> str:
    times = f"{clock(one.start):>9} to {clock(one.end) or 'now':<9}"
    line = f"{one.time:%Y-%m-%d %H:%M:%S} {times} track {one.track:<3} {one.name or status_of(one)}"
    if one.score is not None:
        line += f"  (score {one.score:.3f}, threshold {one.threshold:.3f})"
    if top > 1:
        line += "  " + ", ".join(f"{other.name} {other.score:.3f}" for other in one.candidates)
    return line
