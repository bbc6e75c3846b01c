"""`subface serve`."""

import os
from typing import Annotated

from subface.cli.declare import Commands, Option
from subface.cli.options import FALSE_ALARMS, FalseAlarms, GalleryPath, Jobs, MethodName
from subface.cli.output import open_gallery

commands = Commands()


@commands.command()
def serve(
    gallery: GalleryPath,
    create: Annotated[bool, Option("--create", help="Make the gallery if there is none.")] = False,
    method: MethodName = None,
    port: Annotated[int, Option(metavar="N", help="The port; 0 is any free one.")] = 8417,
    false_alarms: FalseAlarms = FALSE_ALARMS,
    max_upload: Annotated[
        int, Option(metavar="MB", help="The largest photo to accept, in megabytes.")
    ] = 100,
    jobs: Jobs = None,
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
