"""Results go to standard output; remarks and progress go to standard error."""

import csv
import dataclasses
import io
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subface.errors import respell
from subface.files.names import counted, printable, spreadsheet_text

if TYPE_CHECKING:
    from subface.api.gallery import Gallery


_REDRAW_SECONDS = 0.1


def remark(text: str) -> None:
    """One line for the person watching."""
    print(printable(respell(text, _as_option)), file=sys.stderr)


def remark_on_small_faces() -> None:
    """What to try when a photo seems to show nobody."""
    remark("If a small face was missed, give its width in pixels, as in `min_face=20`.")


def _as_option(setting: str, value: str | None) -> str:
    option = "--" + setting.replace("_", "-")
    return option if value in (None, "True") else f"{option} {value}"


count = counted


def print_line(text: str) -> None:
    """One line of result."""
    print(printable(text))


def print_json(result: Any) -> None:
    """A result dataclass or a dict, on one line."""
    fields = result if isinstance(result, dict) else dataclasses.asdict(result)
    for key in ("message", "error"):
        if fields.get(key):
            fields[key] = respell(fields[key], _as_option)
    print(json.dumps(fields), flush=True)


def print_csv(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """UTF-8 rows as they come, with no cell that a spreadsheet would run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(headers)
    for row in rows:
        writer.writerow(map(_csv_cell, row))


def print_records(kind: Any, records: Iterable[Any], *, as_json: bool) -> None:
    """Flat dataclasses of one `kind` as JSON or CSV, with dates in ISO 8601."""
    keys = [field.name for field in dataclasses.fields(kind)]
    rows = map(dataclasses.astuple, records)
    if as_json:
        for row in rows:
            print(json.dumps(dict(zip(keys, row, strict=True)), default=_csv_cell))
    else:
        # Spreadsheets read JSON's true and false as their own.
        print_csv(
            keys, ([json.dumps(c) if isinstance(c, bool) else c for c in row] for row in rows)
        )


def _csv_cell(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    return spreadsheet_text(value) if isinstance(value, str) else value


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right. Nothing is cut short or read as markup."""
    body = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in body) for i in range(len(headers))]
    lines = [[_cell(value) for value in row] for row in (headers, *body)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = (" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        text = "  ".join(
            gap + cell if right else cell + gap
            for cell, gap, right in zip(line, gaps, numeric, strict=True)
        ).rstrip()
        if number == 0:
            click.secho(text, bold=True)
        else:
            print(text)


@contextmanager
def progress(label: str, *, show: bool = True) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total) that draws a bar on a terminal, and elsewhere does nothing."""
    with ExitStack() as stack:
        bar: Any = None
        drawn = 0.0

        def advance(done: int, total: int) -> None:
            nonlocal bar, drawn
            if bar is None and show and done < total and sys.stderr.isatty():
                bar = stack.enter_context(_bar())
                bar.add_task(label)
            if bar is not None and (done == total or time.monotonic() > drawn + _REDRAW_SECONDS):
                bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)
                drawn = time.monotonic()

        yield advance


def open_gallery(path: Path) -> "Gallery":
    """Open a gallery, with a bar if a new face model makes it rebuild its templates."""
    from subface.api.gallery import Gallery

    with progress("Rebuilding templates") as advance:
        return Gallery.open(path, progress=advance)


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    # A thread that redrew the bar would keep a batch from forking its workers.
    return Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    )


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
