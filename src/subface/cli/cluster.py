"""`subface cluster`."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from subface.cli import options
from subface.cli.options import (
    PATH,
    check_one_format,
)
from subface.cli.output import (
    count,
    print_csv,
    print_json,
    print_table,
    progress,
    remark,
    remark_on_small_faces,
)

if TYPE_CHECKING:
    from subface.api.clustering import Clustering


@click.command()
@click.argument(
    "sources", metavar="FOLDER...", nargs=-1, required=True, help="Folders of photos, or photos."
)
@click.option(
    "--output",
    metavar="DIR",
    type=PATH,
    default="subface-groups",
    help="The folder for the contact sheets.",
)
@click.option(
    "--copy-to",
    metavar="DIR",
    type=PATH,
    help="Copy the photos here, into a folder for each group.",
)
@options.method
@click.option(
    "--strictness",
    metavar="0..5",
    type=float,
    default=2,
    help="Raise it if groups mix people, lower it if people are split.",
)
@options.cropped
@options.min_face
@options.face
@options.jobs
@options.json
@options.csv
def cluster(
    sources: tuple[str, ...],
    output: Path,
    copy_to: Path | None,
    method: str | None,
    strictness: float,
    cropped: bool,
    min_face: int | None,
    face: str | None,
    jobs: int | None,
    json: bool,
    csv: bool,
) -> None:
    """Group the faces in unlabelled photos by person."""
    from subface.api.clustering import cluster

    check_one_format(json, csv)
    with progress("Reading photos") as advance:
        result = cluster(
            sources,
            method=method,
            strictness=strictness,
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
    _sum_up(result)
    if not cropped and any(one.status == "no_face" for one in result.faces):
        remark_on_small_faces()
    if copy_to is not None and any(one.group for one in result.faces):
        flags = f" --method {method}" * bool(method) + " --cropped" * cropped
        remark(f"Name the folders in {copy_to}, then: subface enroll people.db {copy_to}{flags}")
    if any(one.error for one in result.faces):
        raise SystemExit(2)


def _print_groups(result: "Clustering") -> None:
    from subface.api.clustering import group_name

    sizes = Counter(one.group for one in result.faces if one.group)
    first = {one.group: one.source for one in reversed(result.faces)}
    if sizes:
        rows = [(group_name(n, len(sizes)), sizes[n], first[n]) for n in sorted(sizes)]
        print_table(("Group", "Faces", "First photo"), rows)


def _sum_up(result: "Clustering") -> None:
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
