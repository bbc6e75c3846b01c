"""The commands gathered into one program, and how that program ends."""

import errno
import io
import os
import re
import sys
import warnings
from typing import Any

import click

from subface import __version__
from subface.cli import (
    INTERRUPTED,
    cluster,
    days,
    demo,
    enroll,
    identify,
    library,
    manage,
    research,
    serve,
    train,
    watch,
)
from subface.cli.output import remark
from subface.errors import SubfaceError, abridged

_BY_JOB: dict[str, list[click.Command]] = {
    "Start here": [demo.demo],
    "Sort a photo library": [
        library.scan,
        serve.serve,
        library.groups,
        library.name,
        library.find,
        library.tag,
        library.reject,
        library.ignore,
        library.unscan,
        cluster.cluster,
    ],
    "Recognise people whom you enrol": [
        enroll.enroll,
        identify.identify,
        watch.watch,
        days.attendance,
        identify.verify,
        identify.compare,
    ],
    "Look after a gallery": [
        manage.list_people,
        manage.info,
        manage.rename,
        manage.merge,
        manage.move,
        manage.undo,
        manage.remove,
        manage.rebuild,
    ],
    "Do research": [research.evaluate, research.reproduce, train.train],
}
_PHOTO_COMMANDS = {"demo", "enroll", "identify", "verify", "compare", "watch", "cluster", "scan"}
_ADDRESS = re.compile(r"://\S*[^\s)'.]")
_CLOSED_PIPE = 141  # what a shell reports for any program whose reader has gone


class _Program(click.Group):
    """Lists the commands by job, and ends an error with one line and exit status 2."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in _BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{one.name:<{width}}", one.get_short_help_str(200)) for one in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            raise SystemExit(INTERRUPTED) from None  # Click would make it 1, which means no match
        except click.UsageError as error:
            # Click quotes what it cannot place, such as a second camera's address and password.
            message = abridged(_ADDRESS.sub("://...", error.format_message()))
            raise click.UsageError(message, error.ctx) from None
        except SubfaceError as error:
            remark(f"Error: {error}")
        except OSError as error:
            if _is_closed_pipe(error):
                _discard_output()
                raise SystemExit(_CLOSED_PIPE) from None
            subject = error.filename or "input or output failed"
            remark(abridged(f"Error: {subject}: {error.strerror or error}."))
            _discard_output()
        except MemoryError:
            remark("Error: out of memory. Try fewer --jobs or a smaller input.")
        raise SystemExit(2)


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a pipe that has lost its reader as an invalid argument, with no file name."""
    windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (windows and error.filename is None)


def _discard_output() -> None:
    """Python flushes once more on leaving, and would report the same failure again."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@click.group(
    cls=_Program,
    commands=[command for commands in _BY_JOB.values() for command in commands],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(__version__, message="subface %(version)s", help="Show the version.")
def app() -> None:
    """Offline face recognition that leaves strangers unnamed."""


def run() -> None:
    """Run the program on the process's arguments and streams."""
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed by whoever started the program
            setattr(sys, stream, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name should still show the rest.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Pillow warns of odd metadata, which says nothing about the face.
    warnings.filterwarnings("ignore", module="PIL")
    warnings.showwarning = lambda message, *_, **__: remark(f"Warning: {message}")
    if _PHOTO_COMMANDS.intersection(sys.argv[1:2]):
        # These work a photo to a core, where BLAS's own threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app(prog_name="subface")
