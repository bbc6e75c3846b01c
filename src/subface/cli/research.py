"""`evaluate` and `reproduce`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from subface.cli.options import FALSE_ALARMS, Cropped, FalseAlarms, Jobs, Json
from subface.cli.output import print_json, print_line, print_table, progress, remark

if TYPE_CHECKING:
    from subface.evaluation import Cell, Result

commands = typer.Typer()


class _ListOptions(TyperCommand):
    """Reads `--train 2 3` and `--train 2,3` as `--train 2 --train 3`, and likewise `--method`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        option = None
        for position, word in enumerate(args):
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in ("--method", "--train"):
                follows_option = args[position - 1] == option
                # With DATA left to the end, a path ends the list.
                if not follows_option and args[0].startswith("-") and Path(word).exists():
                    option = None
                else:
                    # A comma also separates one method's settings, which all hold a `=`.
                    first, *more = re.split(r",(?![^,:]*=)(?=.)", word)
                    spelled_out += [first] if follows_option else [option, first]
                    spelled_out += [part for value in more for part in (option, value)]
                    continue
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


@commands.command(cls=_ListOptions)
def evaluate(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A folder, a CSV list, or a .npz or .mat file.")
    ],
    method: Annotated[
        list[str],
        Option(metavar="M...", help="Methods, such as: pca k2dpca:degree=3,n_components=10."),
    ] = ["gabor-k2dpca"],  # noqa: B006 - Typer copies the list
    train: Annotated[
        list[int], Option(metavar="K...", help="Training images per person, such as: 2 5.")
    ] = [1],  # noqa: B006
    splits: Annotated[int, Option(metavar="N", help="Seeded random splits.")] = 10,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Resize to this, or the size of a file's flat rows.")
    ] = None,
    cropped: Cropped = False,
    false_alarms: FalseAlarms = FALSE_ALARMS,
    best_dimension: Annotated[
        bool,
        Option("--best-dimension", help="Add the best dimension on the test set (optimistic)."),
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a self-contained page.")
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Compare methods on labelled faces, over seeded splits."""
    from subface import evaluation

    with progress("Evaluating") as advance:
        results = evaluation.evaluate(
            data,
            method,
            train,
            splits=splits,
            size=size,
            cropped=cropped,
            false_alarms=false_alarms,
            best_dimension=best_dimension,
            report=report,
            jobs=jobs,
            progress=advance,
        )
    if as_json:
        for result in results:
            print_json(result)
    else:
        rows = [_columns(result, best_dimension) for result in results]
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    if copies := max(result.duplicates for result in results):
        remark(
            f"Duplicates: up to {copies:.1f} test images a split are copies of a training image."
        )
    if report is not None:
        remark(f"Wrote {report}")
    for problem in results[0].unreadable:
        remark(f"Counted as a face not found: {problem}")
    if results[0].unreadable:
        raise typer.Exit(2)


def _columns(result: "Result", best_dimension: bool) -> dict[str, object]:
    rates, best = result.open_set, result.best_dimension
    optimistic = best and f"{_percent(best.accuracy)} at {best.dimension}"
    return {
        "Method": result.method,
        "Train": result.train,
        "Rank-1": f"{_percent(result.accuracy)} +/- {100 * result.std:.1f}",
        **({"Best dimension (optimistic)": optimistic} if best_dimension else {}),
        "EER": _percent(result.equal_error_rate),
        "Known named": rates and _percent(rates.known_named_rightly),
        "Strangers named": rates and _percent(rates.strangers_named),
        "No face": result.failed_detections,
        "Fit (s)": result.seconds.fit,
        "Face (ms)": 1000 * (result.seconds.template + result.seconds.match),
    }


def _percent(rate: float) -> str:
    return f"{rate:6.1%}"


@commands.command()
def reproduce(
    orl: Annotated[Path | None, Option(metavar="DATA", help="The ORL faces.")] = None,
    yale: Annotated[Path | None, Option(metavar="DATA", help="The Yale faces.")] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Measure Tables 2 and 3 of Nhat and Lee beside the published figures."""
    from subface import evaluation

    with progress("Reproducing") as advance:
        cells = evaluation.reproduce(orl=orl, yale=yale, jobs=jobs, progress=advance)
    if as_json:
        for cell in cells:
            print_json(cell)
        return
    for name, title in (("yale", "Table 2: Yale"), ("orl", "Table 3: ORL")):
        rows: dict[str, list[Cell]] = {}
        for cell in cells:
            if cell.data == name:
                rows.setdefault(cell.method, []).append(cell)
        if rows:
            print_line(f"{title}, accuracy in %, measured (published)")
            print_table(
                ["Method", *(f"k = {cell.train}" for cell in rows["pca"])],
                [[method, *map(_beside_published, row)] for method, row in rows.items()],
            )
            print_line("")
    print_line("As in the paper, the first four rows take the dimension that did best on the test")
    print_line("images, which is optimistic. The default recogniser chooses nothing on them.")


def _beside_published(cell: "Cell") -> str:
    published = "" if cell.published is None else f" ({100 * cell.published:.2f})"
    return f"{100 * cell.accuracy:.2f}{published}"
