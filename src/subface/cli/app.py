"""The commands gathered into one program, and how that program ends."""

import atexit
import errno
import gc
import io
import os
import platform
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from subface import __version__
from subface.cli.output import remark
from subface.errors import SubfaceError

_MODULES = (
    "demo",
    "enroll",
    "identify",
    "manage",
    "media",
    "cluster",
    "library",
    "serve",
    "research",
    "train",
)
_PHOTO_COMMANDS = {"demo", "enroll", "identify", "verify", "compare", "watch", "cluster", "scan"}
_CLOSED_PIPE = 141  # what a shell reports for any program whose reader has gone


class _Program(TyperGroup):
    """Turns the errors that a user can put right into one line and exit status 2."""

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except SubfaceError as error:
            remark(f"Error: {error}")
        except OSError as error:
            if _is_closed_pipe(error):
                _discard_output()
                raise typer.Exit(_CLOSED_PIPE) from None
            remark(
                f"Error: {error.filename or 'input or output failed'}: {error.strerror or error}."
            )
            _discard_output()
        except MemoryError:
            remark("Error: out of memory. Try fewer --jobs or a smaller input.")
        raise typer.Exit(2)


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a pipe that has lost its reader as an invalid argument, with no file name."""
    windows = platform.system() == "Windows" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (windows and error.filename is None)


def _discard_output() -> None:
    """Python flushes once more on leaving, and would report the same failure again."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"subface {__version__}")
        raise typer.Exit


# Plain help: Rich's would take longer to import than a face takes to name.
app = typer.Typer(
    cls=_Program,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Offline face recognition without a neural network. Start with: subface demo"""


for _module in _MODULES:
    app.registered_commands += import_module(f"subface.cli.{_module}").commands.registered_commands


def run() -> None:
    """Run the program on the process's arguments and streams."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name should still show the rest.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Pillow warns of odd metadata, which says nothing about the face.
    warnings.filterwarnings("ignore", module="PIL")
    if _PHOTO_COMMANDS.intersection(sys.argv[1:2]):
        # These work a photo to a core, where BLAS's own threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Typer parses with Pydantic, which would search every installed package for plug-ins.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and no garbage, and leaving needs no collection.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app(prog_name="subface")
