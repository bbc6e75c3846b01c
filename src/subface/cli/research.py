"""`evaluate` and `reproduce`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subface.cli import options
from subface.cli.options import PATH
from subface.cli.output import print_json, print_line, print_table, progress, remark
from subface.errors import InputError

if TYPE_CHECKING:
    from subface.evaluation import Cell, Result


class _ListOptions(click.Command):
    """Reads `--train 2 3` and `--train 2,3` as `--train 2 --train 3`, and likewise `--method`.

    Labels and spoils are lists too, but may hold commas.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        option = ""
        for position, word in enumerate(args):
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in ("--method", "--train", "--spoil") or option.endswith("label"):
                follows_option = args[position - 1] == option
                # With DATA left to the end, a path ends the list.
                if not follows_option and args[0].startswith("-") and Path(word).exists():
                    option = ""
                else:
                    # A comma also separates one method's settings, which all hold a `=`.
                    parts = re.split(r",(?![^,:]*=)(?=.)", word)
                    first, *more = parts if option in ("--method", "--train") else [word]
                    spelled_out += [first] if follows_option else [option, first]
                    spelled_out += [part for value in more for part in (option, value)]
                    continue
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


@click.command(cls=_ListOptions)
@click.argument(
    "data", type=PATH, nargs=-1, required=True, help="Folders, CSV lists, or .npz or .mat files."
)
@click.option("--data-label", metavar="TEXT...", multiple=True, help="A name for each DATA.")
@click.option(
    "--method",
    metavar="M...",
    multiple=True,
    default=["gabor-k2dpca"],
    help="Methods, such as: pca k2dpca:degree=3,n_components=10.",
)
@click.option(
    "--label", metavar="TEXT...", multiple=True, help="A name for each method in the tables."
)
@click.option(
    "--train",
    metavar="K...",
    type=int,
    multiple=True,
    help="Training images per person, such as: 2 5. Default: 1.",
)
@click.option("--splits", metavar="N", type=int, help="Seeded random splits. Default: 10.")
@click.option("--test", metavar="DATA", type=PATH, help="Train on all of DATA, and test on this.")
@click.option("--split-column", metavar="NAME", help="The list's column that says train or test.")
@click.option(
    "--train-files", metavar="PATTERN", help="Train on these files, such as: '*-01.jpg|*-02.jpg'."
)
@click.option(
    "--test-files",
    metavar="PATTERN",
    multiple=True,
    help="Test on these files. Repeat it for several test sets.",
)
@click.option(
    "--test-label", metavar="TEXT...", multiple=True, help="A name for each --test-files."
)
@click.option(
    "--pairs",
    metavar="FILE",
    type=PATH,
    help="Verify the pairs of a CSV list or of LFW's pairs.txt.",
)
@click.option(
    "--spoil",
    metavar="KIND=LEVELS",
    multiple=True,
    help="Spoil these shares of each face, such as: occlusion=0,0.2,0.4 noise=0.1.",
)
@click.option(
    "--spoil-images",
    type=click.Choice(["test", "train", "both"]),
    default="test",
    help="Which images to spoil.",
)
@click.option("--spoil-share", metavar="SHARE", default=1.0, help="The share of them to spoil.")
@click.option("--size", metavar="WxH", help="Resize to this, or the size of a file's flat rows.")
@options.cropped
@options.false_alarms
@click.option(
    "--no-open-set", is_flag=True, help="Skip the test with strangers, which takes longest."
)
@click.option(
    "--best-dimension", is_flag=True, help="Add the best dimension on the test set (optimistic)."
)
@click.option("--report", metavar="FILE.html", type=PATH, help="Write a self-contained page.")
@click.option(
    "--table",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="Write a .csv or a .tex table. Repeat it for both.",
)
@click.option("--latex-labels", is_flag=True, help="The labels are LaTeX, for a .tex table.")
@click.option(
    "--predictions", metavar="FILE.csv", type=PATH, help="Write the answer for every test image."
)
@click.option("--figures", metavar="FOLDER", type=PATH, help="Write the charts as PDF and PNG.")
@options.jobs
@options.json
def evaluate(
    *,
    data: tuple[Path, ...],
    data_label: tuple[str, ...],
    method: tuple[str, ...],
    label: tuple[str, ...],
    test_files: tuple[str, ...],
    test_label: tuple[str, ...],
    no_open_set: bool,
    json: bool,
    **keywords: Any,
) -> None:
    """Compare methods on labelled faces, over random splits, a fixed split or a list of pairs."""
    from subface import evaluation

    given = {key: value for key, value in keywords.items() if value not in (None, ())}
    with progress("Evaluating") as advance:
        results = evaluation.evaluate(
            _labelled(data, data_label, "--data-label", "DATA"),
            _labelled(method, label, "--label", "--method"),
            test_files=_labelled(test_files, test_label, "--test-label", "--test-files") or None,
            open_set=not no_open_set,
            progress=advance,
            **given,
        )
    if json:
        for result in results:
            print_json(replace(result, predictions=(), pair_predictions=()))
    else:
        rows = [_columns(result, results) for result in results]
        shown = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        print_table(shown, [[row[name] for name in shown] for row in rows])
    _remark_on(results, verdicts=not json)
    written = [*keywords["table"], *map(keywords.get, ("predictions", "figures", "report"))]
    for path in filter(None, written):
        remark(f"Wrote {path}")
    if any(result.unreadable for result in results):
        raise SystemExit(2)


def _labelled(
    values: tuple[Any, ...], labels: tuple[str, ...], option: str, other: str
) -> tuple[Any, ...] | dict[str, Any]:
    if not labels:
        return values
    if not len(values) == len(labels) == len(set(labels)):
        raise InputError(
            f"Give a different {option} for each {other}: there are {len(set(labels))} for "
            f"{len(values)}. Put quotes round one that has spaces."
        )
    return dict(zip(labels, values, strict=True))


def _remark_on(results: "list[Result]", verdicts: bool) -> None:
    from subface.evaluation import findings

    for column in findings.by_column(results) if verdicts else ():
        if len(column) > 1:
            remark(f"{column[0].column}: {findings.verdict(column)}")
        for result in column:
            if result.chosen:
                remark(f"{result.column}: {result.label} chose {findings.choices(result)}.")
    if copies := max(result.duplicates for result in results):
        remark(
            f"Duplicates: up to {copies:.1f} test images a split are copies of a training image."
        )
    for problem in findings.unreadable(results):
        remark(f"Counted as a face not found: {problem}")


def _columns(result: "Result", results: "list[Result]") -> dict[str, object]:
    """A column that is None in every row is not shown."""
    from subface.evaluation.findings import milliseconds, percent

    rates, best, is_pairs = result.open_set, result.best_dimension, not result.cmc
    spread = f" +/- {percent(result.std)}" if len(result.accuracies) > 1 else ""
    known, strangers = ("True pairs", "False pairs") if is_pairs else ("Known", "Strangers")
    verb = "accepted" if is_pairs else "named"
    return {
        "Method": result.label,
        "Data": result.data if results[0].data != results[-1].data else None,
        "Train": result.train,
        "Test": None if result.train else result.protocol,
        "Spoil": result.spoil and f"{result.spoil} {result.level:g}",
        "Accuracy" if is_pairs else "Rank-1": _percent(result.accuracy) + spread,
        "95% interval": "{} to {}".format(*map(percent, result.interval)),
        "Best dimension (optimistic)": best and f"{_percent(best.accuracy)} at {best.dimension}",
        "EER": _percent(result.equal_error_rate),
        f"{known} {verb}": rates and _percent(rates.known_named_rightly),
        f"{strangers} {verb}": rates and _percent(rates.strangers_named),
        "No face": result.failed_detections,
        "Fit (ms)": milliseconds(result.seconds.fit).rjust(8),
        "Face (ms)": milliseconds(result.seconds.template + result.seconds.match).rjust(9),
    }


def _percent(rate: float) -> str:
    return f"{rate:6.1%}"


@click.command()
@click.option("--orl", metavar="DATA", type=PATH, help="The ORL faces.")
@click.option("--yale", metavar="DATA", type=PATH, help="The Yale faces.")
@options.jobs
@options.json
def reproduce(orl: Path | None, yale: Path | None, jobs: int | None, json: bool) -> None:
    """Measure Tables 2 and 3 of Nhat and Lee beside the published figures."""
    from subface import evaluation

    with progress("Reproducing") as advance:
        cells = evaluation.reproduce(orl=orl, yale=yale, jobs=jobs, progress=advance)
    if json:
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
