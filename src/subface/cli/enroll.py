"""`subface enroll`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from subface.cli import options
from subface.cli.options import PATH
from subface.cli.output import count, print_json, print_line, print_table, progress, remark
from subface.errors import InputError

if TYPE_CHECKING:
    from subface.faces.results import Enrollment
    from subface.files.labels import Labelling

_LISTS = (".csv", ".tsv", ".txt")


@click.command()
@options.gallery
@click.argument(
    "sources",
    metavar="FOLDER|CSV|PHOTO...",
    type=PATH,
    nargs=-1,
    required=True,
    help="A folder with a sub-folder for each person or with photos named after the "
    "person; a CSV list of paths and names; or, with --name, one person's photos. "
    "A short video serves as a photo.",
)
@click.option("--name", metavar="NAME", help="The person in all the photos.")
@options.face
@click.option(
    "--method",
    metavar="M",
    help="A new gallery's method, as in k2dpca:degree=3. Default: gabor-k2dpca.",
)
@options.cropped
@options.min_face
@click.option(
    "--numbers",
    metavar="keep|drop",
    help="Whether the numbers that end file names tell people apart, as in STU001.jpg, "
    "or only count photos, as in Ada_2.jpg. Default: drop them if that is beyond doubt.",
)
@click.option(
    "--name-column",
    metavar="HEADER|N",
    multiple=True,
    help="The column of a CSV list that has the names. Repeat it to join several.",
)
@options.jobs
@options.json
def enroll(
    gallery: Path,
    sources: tuple[Path, ...],
    name: str | None,
    face: str | None,
    method: str | None,
    cropped: bool,
    min_face: int | None,
    numbers: str | None,
    name_column: tuple[str, ...],
    jobs: int | None,
    json: bool,
) -> None:
    """Add people's photos to a gallery, creating it if need be."""
    from subface.api.gallery import Gallery
    from subface.faces.search import FaceSearch
    from subface.files.labels import Labelling
    from subface.parallel import job_count
    from subface.video.frames import VIDEO_SUFFIXES

    # A mistake in the command should not leave an empty gallery behind.
    FaceSearch(cropped, min_face, face)
    job_count(jobs)
    _check_sources(sources, name, Labelling(numbers, name_column, VIDEO_SUFFIXES))

    with progress("Rebuilding templates") as advance:
        opened = Gallery.create(gallery, method, exist_ok=True, progress=advance)
    with opened, progress("Enrolling") as advance:
        results = opened.enroll(
            sources[0] if name is None else name,
            None if name is None else sources,
            face=face,
            cropped=cropped,
            min_face=min_face,
            numbers=numbers,
            name_column=name_column,
            jobs=jobs,
            progress=advance,
        )
    _report(results, json)
    statuses = {result.status for result in results}
    if not statuses & {"enrolled", "duplicate"}:
        raise InputError(f"{sources[0]}: none of the photos could be used; nothing was enrolled.")
    if "error" in statuses:
        raise SystemExit(2)


def _check_sources(sources: tuple[Path, ...], name: str | None, labelling: "Labelling") -> None:
    """Refuse unless there is at least one photo with a name."""
    from subface.files.folders import find_photos
    from subface.files.labels import labelled_photos
    from subface.files.names import clean_name

    first = sources[0]
    if not any(source.exists() for source in sources):
        raise InputError(f"{first}: no such file or folder. Check the path.")
    if name is not None:
        clean_name(name)
    elif len(sources) > 1 or not (first.is_dir() or first.suffix.lower() in _LISTS):
        raise InputError(
            "Give one folder or one CSV list, or say whose photos these are with --name."
        )
    if not any(find_photos(sources, also=labelling.also)):
        raise InputError(f"{first}: no photos found there; nothing was enrolled.")
    if name is not None:
        return
    reasons: dict[Path, str] = {}
    if not labelled_photos(first, labelling, unlabelled=reasons.__setitem__):
        for path, reason in list(reasons.items())[:1]:
            remark(f"Skipped {path}: {reason}")
        raise InputError(
            f"{first}: no photo there has a person's name; nothing was enrolled. Say whose they "
            "are with --name, or give a folder with a sub-folder for each person."
        )


def _report(results: list["Enrollment"], json: bool) -> None:
    tallies: dict[str, Counter[str]] = {}
    for result in results:
        if result.status == "error":
            remark(f"Error: {result.message}")
        elif result.message:
            verdict = "Check" if result.status == "enrolled" else "Skipped"
            remark(f"{verdict} {result.source}: {result.message}")
        if json:
            print_json(result)
        elif result.name:
            tallies.setdefault(result.name, Counter())[result.status] += 1
    rows = [
        (name, n["enrolled"], n["duplicate"], n.total() - n["enrolled"] - n["duplicate"])
        for name, n in tallies.items()
    ]
    if rows:
        print_table(("Name", "Added", "Already in", "Skipped"), rows)
        added = [row[1] for row in rows if row[1]]
        people = f" of {count(len(added), 'person', 'people')}" if added else ""
        print_line(f"Added {count(sum(added), 'face')}{people}.")
