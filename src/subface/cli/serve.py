"""`subface serve`."""

import os
from pathlib import Path
from typing import Any

import click

from subface.cli import options
from subface.cli.output import open_gallery


@click.command()
@options.gallery
@click.argument(
    "folders",
    metavar="[FOLDER...]",
    nargs=-1,
    help="Folders to scan in the background. The gallery is made if there is none.",
)
@click.option("--create", is_flag=True, help="Make the gallery if there is none.")
@options.method
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    help="The address to listen at; 0.0.0.0 lets other machines in.",
)
@click.option(
    "--allow-host",
    metavar="NAME",
    multiple=True,
    help="A name by which browsers or a proxy reach this server. Repeat it for several.",
)
@click.option("--certificate", metavar="FILE", type=options.PATH, help="Serve HTTPS with this.")
@click.option("--key", metavar="FILE", type=options.PATH, help="The certificate's private key.")
@click.option("--port", metavar="N", type=int, default=8417, help="The port; 0 is any free one.")
@options.false_alarms
@click.option(
    "--max-upload",
    metavar="MB",
    type=int,
    default=100,
    help="The largest photo to accept, in megabytes.",
)
@options.jobs
def serve(gallery: Path, folders: tuple[str, ...], **settings: Any) -> None:
    """Use a gallery from a browser or a REST API.

    Prints a link to open, and runs until Ctrl-C. The link carries a token, which
    is new at each start unless the environment variable SUBFACE_TOKEN sets it.
    """
    # Each request gets a core, where BLAS's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from subface.server import serve

    if gallery.exists():
        open_gallery(gallery).close()  # shows a bar if the templates have to be rebuilt
    serve(gallery, *folders, token=os.environ.get("SUBFACE_TOKEN") or None, **settings)
