"""`subface serve`."""

import os
from pathlib import Path

import click

from subface.cli import options
from subface.cli.output import open_gallery


@click.command()
@options.gallery
@click.option("--create", is_flag=True, help="Make the gallery if there is none.")
@options.method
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
def serve(
    gallery: Path,
    create: bool,
    method: str | None,
    port: int,
    false_alarms: float,
    max_upload: int,
    jobs: int | None,
) -> None:
    """Use a gallery from a browser or a REST API.

    Prints a link to open on this machine, and runs until Ctrl-C. The link carries a token, which
    is new at each start unless the environment variable SUBFACE_TOKEN sets it.
    """
    # Each request gets a core, where BLAS's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from subface.server import serve

    if gallery.exists():
        open_gallery(gallery).close()  # shows a bar if the templates have to be rebuilt
    serve(
        gallery,
        create=create,
        method=method,
        port=port,
        token=os.environ.get("SUBFACE_TOKEN") or None,
        false_alarms=false_alarms,
        max_upload=max_upload,
        jobs=jobs,
    )
