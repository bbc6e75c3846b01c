"""The commands gathered into one program, and how that program ends."""

import atexit
import errno
import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from subface import __version__
from subface.cli import INTERRUPTED
from subface.cli.declare import Commands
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
_LARGE_BLOCK = 30 * 2**20  # just under the most to which glibc adapts; see mallopt(3)
_CLOSED_PIPE = 141  # what a shell reports for any program whose reader has gone


class _Program(click.Group):
    """Loads commands as they are needed, and ends an error with one line and exit status 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for module in _MODULES for name in _commands_of(module)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in sorted(_MODULES, key=lambda module: module != cmd_name):
            self.commands.update(_commands_of(module))
            if cmd_name in self.commands:
                break
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            raise SystemExit(INTERRUPTED) from None  # Click would make it 1, which means no match
        except SubfaceError as error:
            remark(f"Error: {error}")
        except OSError as error:
            if _is_closed_pipe(error):
                _discard_output()
                raise SystemExit(_CLOSED_PIPE) from None
            remark(
                f"Error: {error.filename or 'input or output failed'}: {error.strerror or error}."
            )
            _discard_output()
        except MemoryError:
            remark("Error: out of memory. Try fewer --jobs or a smaller input.")
        raise SystemExit(2)


def _commands_of(module: str) -> Commands:
    commands: Commands = import_module(f"subface.cli.{module}").commands
    return commands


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
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="subface %(version)s", help="Show the version.")
def app() -> None:
    """Offline face recognition that leaves strangers unnamed. Start with: subface demo"""


def run() -> None:
    """Run the program on the process's arguments and streams."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name should still show the rest.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Pillow warns of odd metadata, which says nothing about the face.
    warnings.filterwarnings("ignore", module="PIL")
    warnings.showwarning = lambda message, *_, **__: remark(f"Warning: {message}")
    if _PHOTO_COMMANDS.intersection(sys.argv[1:2]):
        # These work a photo to a core, where BLAS's own threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # glibc hands freed memory back, to be faulted in again for the next photo, unless it has
        # seen a block this large freed. That took a quarter of the time for phone photos.
        bytes(_LARGE_BLOCK)
    # Imports make many objects and no garbage, and leaving needs no collection.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app(prog_name="subface")
