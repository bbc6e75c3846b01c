"""Arguments and options that several commands share. The library checks their values."""

from pathlib import Path
from typing import Annotated

from subface.cli.declare import Argument, Option
from subface.errors import InputError

# `decision.DEFAULT_FALSE_ALARMS`, which cannot be imported without NumPy.
FALSE_ALARMS = 0.01

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery file.")]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Cropped = Annotated[bool, Option("--cropped", help="Each image is one face already.")]
Top = Annotated[int, Option("--top", metavar="K", help="Show the best K people for each face.")]
FalseAlarms = Annotated[
    float,
    Option(
        "--false-alarms",
        metavar="SHARE",
        help="The share of strangers' photos that may get a name.",
    ),
]
MinFace = Annotated[
    int | None,
    Option(
        "--min-face",
        metavar="PIXELS",
        help="The narrowest face to look for. Default: a fiftieth of the long side, but from 40 "
        "(20 with sface) to 160.",
    ),
]
WhichFace = Annotated[
    str | None,
    Option(
        "--face",
        metavar="largest|central|N",
        help="Which face of each photo to use. N counts from 1, left to right.",
    ),
]
MethodName = Annotated[
    str | None,
    Option(
        "--method",
        metavar="M",
        help="The recognition method, such as sface for everyday photos. Default: gabor-k2dpca.",
    ),
]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", help="Cores to use. Default: all, up to 8.")
]


def check_one_format(json: bool, csv: bool) -> None:
    """Refuse `--json` beside `--csv`."""
    if json and csv:
        raise InputError("Choose one of --json and --csv.")
