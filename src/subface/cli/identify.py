"""`subface identify`, `verify` and `compare`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subface.cli import advice, attendance, options
from subface.cli.attendance import take_attendance
from subface.cli.options import (
    PATH,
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
    remark_on_small_faces,
)
from subface.errors import InputError, abridged
from subface.video.times import clock

if TYPE_CHECKING:
    from subface.faces.results import Comparison, Identification, Verification


@click.command()
@options.gallery
@click.argument(
    "sources",
    metavar="PHOTO|FOLDER|VIDEO...",
    nargs=-1,
    required=True,
    help="Photos, videos, or folders of them.",
)
@options.top
@options.false_alarms
@options.min_face
@options.cropped
@options.face
@click.option(
    "--annotate", metavar="DIR", type=PATH, help="Write copies with boxes and names here."
)
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Report only this person's faces. Repeat it for photos with all of those people.",
)
@click.option(
    "--copy-to",
    metavar="DIR",
    type=PATH,
    help="Copy the photos that --only picks here; without it, into a folder per person.",
)
@attendance.summary_option
@attendance.output_option
@options.jobs
@options.json
@options.csv
def identify(
    gallery: Path,
    sources: tuple[str, ...],
    top: int,
    false_alarms: float,
    min_face: int | None,
    cropped: bool,
    face: str | None,
    annotate: Path | None,
    only: tuple[str, ...],
    copy_to: Path | None,
    summary: bool,
    output: Path,
    jobs: int | None,
    json: bool,
    csv: bool,
) -> None:
    """Name the faces in photos and videos."""
    check_one_format(json, csv)
    if summary and only:
        raise InputError("--summary has a row for everyone. Leave --only out.")
    settings: dict[str, Any] = {
        "false_alarms": false_alarms,
        "min_face": min_face,
        "cropped": cropped,
        "face": face,
        "annotate": annotate,
        "copy_to": copy_to,
        "jobs": jobs,
    }
    if summary:
        take_attendance(gallery, sources, settings, output, json=json, csv=csv)
        return
    tally: Counter[str] = Counter()
    unknown_scores: list[float] = []
    # Rows that stream onto the terminal show the progress themselves.
    bar = progress("Identifying", show=not ((json or csv) and sys.stdout.isatty()))
    with open_gallery(gallery) as opened, bar as advance:
        faces = opened.identify_each(sources, top=top, only=only, progress=advance, **settings)
        faces = _tallied(faces, tally, unknown_scores)
        results = [] if json or csv else list(faces)
        if json:
            for result in faces:
                print_json(result)
        elif csv:
            print_faces_csv(faces, min(top, len(opened.people())))
        hint = advice.on_batch(opened, unknown_scores, tally["known"])
    if results:
        _print_table(results, top)
    if not tally:
        remark("No photos found." if not only else f"No photo shows {' and '.join(only)}.")
    elif tally.total() > 1:
        remark(
            f"{count(tally['known'], 'face')} named, {tally['unknown']:,} unknown; "
            f"{count(tally['no_face'], 'photo')} without a face, {tally['error']:,} unreadable."
        )
    if tally["no_face"] and not cropped:
        remark_on_small_faces()
    if annotate is not None and tally.total() > tally["error"]:
        remark(f"Annotated copies: {annotate}")
    if copy_to is not None and tally["known"]:
        remark(f"Copies: {copy_to}")
    if hint:
        remark(hint)
    if tally["error"]:
        raise SystemExit(2)


def _tallied(
    results: Iterable["Identification"], tally: Counter[str], unknown_scores: list[float]
) -> Iterator["Identification"]:
    for result in results:
        tally[result.status] += 1
        if result.status == "unknown" and result.score is not None and result.rival is None:
            unknown_scores.append(result.score)
        if result.error:
            remark(f"Error: {result.error}")
        yield result


def _print_table(results: list["Identification"], top: int) -> None:
    headers: tuple[str, ...]
    rows: list[tuple[object, ...]]
    headers = ("Photo", "Status", "Name", "Score", "Threshold", "Box (x, y, w, h)", "Candidates")
    rows = [
        (
            *(
                abridged(face.source or "") if face.error else face.source,
                status_of(face),
                face.name,
                face.score,
                face.threshold,
            ),
            ", ".join(map(str, face.box or ())),
            ", ".join(f"{one.name} {one.score:.3f}" for one in face.candidates),
        )
        for face in results
    ]
    # Unless asked for, a stranger's nearest person would read as an answer.
    shown = None if top > 1 else -1
    headers, rows = headers[:shown], [row[:shown] for row in rows]
    if any(_times(face)[0] is not None for face in results):
        headers = ("File", "From", "To", *headers[1:])
        pairs = zip(rows, results, strict=True)
        rows = [(row[0], *map(clock, _times(face)), *row[1:]) for row, face in pairs]
    print_table(headers, rows)


def status_of(face: "Identification") -> str:
    """The status, or why an unknown face may yet be an enrolled person's."""
    if face.rival is not None:
        return f"unsure: {face.candidates[0].name} or {face.rival}"
    return "too poor" if face.too_poor else face.status


def _times(face: "Identification") -> tuple[float | None, float | None]:
    return getattr(face, "start", None), getattr(face, "end", None)


def print_faces_csv(
    results: Iterable["Identification"], top: int, more: tuple[str, ...] = ()
) -> None:
    """A row for each result, with `more` attributes. `start` and `end` are empty for a photo."""
    headers = ["source", "status", "name", "score", "threshold"]
    headers += ["x", "y", "width", "height", "error", "start", "end"]
    for rank in range(1, top + 1):
        headers += [f"candidate_{rank}", f"score_{rank}"]

    def row(face: "Identification") -> list[object]:
        cells: list[object] = [face.source, face.status, face.name, face.score, face.threshold]
        cells += [*(face.box or [None] * 4), face.error, *_times(face)]
        cells += [cell for one in face.candidates for cell in (one.name, one.score)]
        cells = (cells + [None] * len(headers))[: len(headers)]
        return [*cells, face.too_poor or None, face.rival, *(getattr(face, key) for key in more)]

    print_csv([*headers, "too_poor", "rival", *more], map(row, results))


@click.command()
@options.gallery
@click.argument("name", help="An enrolled person.")
@click.argument("photo", help="The photo to check.")
@options.false_alarms
@options.min_face
@options.cropped
@options.face
@options.json
def verify(
    gallery: Path,
    name: str,
    photo: str,
    false_alarms: float,
    min_face: int | None,
    cropped: bool,
    face: str | None,
    json: bool,
) -> None:
    """Say whether a photo shows one enrolled person. Exits 1 for no."""
    with open_gallery(gallery) as opened:
        result = opened.verify(
            name, photo, false_alarms=false_alarms, min_face=min_face, cropped=cropped, face=face
        )
        hint = advice.on_verification(opened, result)
    _answer(result, f"{'Match' if result else 'No match'} with {result.name}", hint, json)


@click.command()
@click.argument("first", metavar="PHOTO", help="One photo.")
@click.argument("second", metavar="PHOTO", help="Another.")
@options.method
@options.false_alarms
@options.min_face
@options.cropped
@options.face
@options.json
def compare(
    first: str,
    second: str,
    method: str | None,
    false_alarms: float,
    min_face: int | None,
    cropped: bool,
    face: str | None,
    json: bool,
) -> None:
    """Say whether two photos show the same person. Exits 1 for no."""
    from subface.recognizer import Recognizer, compare

    recognizer = Recognizer(method)
    result = compare(
        first,
        second,
        method=recognizer,
        false_alarms=false_alarms,
        min_face=min_face,
        cropped=cropped,
        face=face,
    )
    hint = advice.on_comparison(recognizer, result)
    _answer(result, "Match" if result else "No match", hint, json)


def _answer(result: "Verification | Comparison", verdict: str, hint: str, json: bool) -> None:
    if json:
        print_json(result)
    else:
        print_line(f"{verdict}: score {result.score:.3f}, threshold {result.threshold:.3f}")
    if result.too_poor:
        remark("The picture is too poor to judge: blurred, dark or partly hidden. Try another.")
    elif hint:
        remark(hint)
    if not result:
        raise SystemExit(1)
