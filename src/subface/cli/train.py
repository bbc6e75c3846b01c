"""`subface train`."""

from pathlib import Path
from typing import Annotated

from subface.cli.declare import Argument, Commands, Option
from subface.cli.output import print_line, progress, remark

commands = Commands()


@commands.command()
def train(
    folders: Annotated[
        list[Path],
        Argument(metavar="FOLDER", help="Portraits, in one sub-folder per person."),
    ],
    background: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Faces without names, in one sub-folder per kind."),
    ] = None,
    network: Annotated[
        Path | None,
        Option(metavar="FILE", help="Fit the layer on top of this ONNX network instead."),
    ] = None,
    output: Annotated[Path, Option(metavar="FILE", help="Where to save the model.")] = Path(
        "face_model.npz"
    ),
    seed: Annotated[int, Option(metavar="N", help="Seeds every random choice.")] = 0,
) -> None:
    """Build a face model. Recognising people needs only `enroll`.

    A face model knows what faces in general look like, and subface ships with one. To use
    another, name its file in the method or in the environment variable SUBFACE_MODEL.
    """
    from subface.api.training import train

    with progress("Reading photos") as advance:
        card = train(
            folders,
            output,
            background=background,
            network=network,
            seed=seed,
            progress=advance,
            remark=remark,
        )
    print_line(
        f"Wrote {output}: model {card['fingerprint']}, "
        f"from {card['faces']:,} faces of {card['people']:,} people."
    )
    remark(f"Use it with: --method {'sface' if network else 'gabor-k2dpca'}:model={output}")
