"""`subface demo`."""

from pathlib import Path

import click

from subface.cli import options
from subface.cli.options import PATH
from subface.cli.output import print_line, print_table, remark


@click.command()
@click.option(
    "--output",
    metavar="DIR",
    type=PATH,
    default="subface-demo",
    help="The folder for the contact sheet.",
)
@options.method
def demo(output: Path, method: str | None) -> None:
    """Try subface on real photos and write a contact sheet."""
    from subface.api import demonstration

    remark(f"Enrolling {demonstration.PEOPLE} people from {demonstration.PHOTOS_EACH} photos each.")
    result = demonstration.demo(output=output, method=method)
    rows = []
    for truth, faces in [*result.people.items(), (None, result.strangers)]:
        names = [face.name for face in faces]
        right = names.count(truth) if truth else 0
        unknown = names.count(None)
        rows.append(
            (truth or "Strangers", len(names), right, unknown, len(names) - right - unknown)
        )
    print_table(("Who", "New photos", "Right name", "Unknown", "Wrong name"), rows)
    *people, strangers = rows
    print()
    print_line(
        f"Named {sum(row[2] for row in people)} of {sum(row[1] for row in people)} new photos of "
        f"enrolled people, and left {strangers[3]} of {strangers[1]} strangers unknown."
    )
    print_line(f"Contact sheet: {result.sheet}")
    command = "subface enroll people.db FOLDER" + (f" --method {method}" if method else "")
    remark(f"Next, with a folder of photos for each person: {command}")
