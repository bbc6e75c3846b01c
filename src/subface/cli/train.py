"""`subface train`."""

from pathlib import Path

import click

from subface.cli.options import PATH
from subface.cli.output import print_line, progress, remark


@click.command()
@click.argument(
    "folders",
    metavar="FOLDER...",
    type=PATH,
    nargs=-1,
    required=True,
    help="Portraits, in one sub-folder per person.",
)
@click.option(
    "--background",
    metavar="FOLDER",
    type=PATH,
    help="Faces without names, in one sub-folder per kind.",
)
@click.option(
    "--network",
    metavar="FILE",
    type=PATH,
    help="Fit the layer on top of this ONNX network instead.",
)
@click.option(
    "--output", metavar="FILE", type=PATH, default="face_model.npz", help="Where to save the model."
)
@click.option("--seed", metavar="N", type=int, default=0, help="Seeds every random choice.")
def train(
    folders: tuple[Path, ...],
    background: Path | None,
    network: Path | None,
    output: Path,
    seed: int,
) -> None:
    """Build a face model, which recognising people does not need.

    A face model knows what faces in general look like, and subface ships with one. To use
    another, name its file in the method, as in --method gabor-k2dpca:model=own.npz.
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
