"""Arguments and options that several commands share. The library checks their values."""

from pathlib import Path

import click

from subface.errors import InputError

# `decision.DEFAULT_FALSE_ALARMS`, which cannot be imported without NumPy.
FALSE_ALARMS = 0.01
# The library checks paths, and says more about them than Click would.
PATH = click.Path(readable=False, path_type=Path)

gallery = click.argument("gallery", type=PATH, help="The gallery file.")
json = click.option("--json", is_flag=True, help="Print JSON, one object a line.")
csv = click.option("--csv", is_flag=True, help="Print CSV.")
cropped = click.option("--cropped", is_flag=True, help="Each image is one face already.")
top = click.option(
    "--top", metavar="K", type=int, default=1, help="Show the best K people for each face."
)
false_alarms = click.option(
    "--false-alarms",
    metavar="SHARE",
    type=float,
    default=FALSE_ALARMS,
    help="The share of strangers' photos that may get a name.",
)
min_face = click.option(
    "--min-face",
    metavar="PIXELS",
    type=int,
    help="The narrowest face to look for. Default: a fiftieth of the long side, but from 40 "
    "(20 with sface) to 160.",
)
face = click.option(
    "--face",
    metavar="largest|central|N",
    help="Which face of each photo to use. N counts from 1, left to right.",
)
method = click.option(
    "--method",
    metavar="M",
    help="The recognition method, such as sface for everyday photos. Default: gabor-k2dpca.",
)
since = click.option("--since", metavar="DATE", help="From 2015, 2015-06 or 2015-06-30 on.")
until = click.option("--until", metavar="DATE", help="Up to the end of this year, month or day.")
jobs = click.option("--jobs", metavar="N", type=int, help="Cores to use. Default: all, up to 8.")


def check_one_format(json: bool, csv: bool) -> None:
    """Refuse `--json` beside `--csv`."""
    if json and csv:
        raise InputError("Choose one of --json and --csv.")
