"""Click commands from annotated functions, so that each parameter is declared once, with its type.

Typer does this too, but importing it and Pydantic takes as long as importing OpenCV.
"""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

import click

Function = TypeVar("Function", bound=Callable[..., None])


@dataclass(frozen=True, kw_only=True)
class Argument:
    """Marks a positional argument, which is optional if its parameter has a default."""

    metavar: str
    help: str


@dataclass(frozen=True)
class Option:
    """Marks an option. With no `flag` it is named as its parameter, and a bool has `--no-` too."""

    flag: str | None = None
    _: KW_ONLY
    help: str
    metavar: str | None = None


class Commands(dict[str, click.Command]):
    """The commands of one module, by name."""

    def command(
        self, name: str | None = None, cls: type[click.Command] = click.Command
    ) -> Callable[[Function], Function]:
        """Add a function whose parameters are each `Annotated[type, Argument or Option]`.

        A type is str, int, float, bool, Path or a list of one of these, and may allow None.
        """

        def add(function: Function) -> Function:
            signature, word = inspect.signature(function), name or function.__name__
            params = [_declared(parameter) for parameter in signature.parameters.values()]
            self[word] = cls(word, callback=function, params=params, help=function.__doc__)
            return function

        return add


def _declared(parameter: inspect.Parameter) -> click.Parameter:
    kind, mark = get_args(parameter.annotation)
    if get_origin(kind) is UnionType:
        (kind,) = set(get_args(kind)) - {NoneType}
    several = get_origin(kind) is list
    kind = get_args(kind)[0] if several else kind
    required = parameter.default is parameter.empty
    settings: dict[str, Any] = {"help": mark.help, "required": required}
    # The library checks paths, and says more about them than Click would.
    settings["type"] = click.Path(readable=False, path_type=Path) if kind is Path else kind
    if not required and parameter.default is not None:
        settings["default"] = parameter.default
    if several:
        settings["callback"] = lambda _context, _parameter, values: list(values) or None
    if isinstance(mark, Argument):
        shown = mark.metavar.removesuffix("...") + "..." * several
        shown = shown if required else f"[{shown}]"
        return click.Argument(
            [parameter.name], metavar=shown, nargs=-1 if several else 1, **settings
        )
    flag = mark.flag or f"--{parameter.name.replace('_', '-')}"
    if kind is bool:
        settings["is_flag"] = True
        flag += "" if mark.flag else f"/--no-{flag[2:]}"
    settings |= {"metavar": mark.metavar, "multiple": several, "show_default": True}
    return click.Option([flag, parameter.name], **settings)
