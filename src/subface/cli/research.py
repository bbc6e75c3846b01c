"""`evaluate` and `reproduce`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import click

from subface.cli.declare import Argument, Commands, Option
from subface.cli.options import FALSE_ALARMS, Cropped, FalseAlarms, Jobs, Json
from subface.cli.output import print_json, print_line, print_table, progress, remark
from subface.errors import InputError

if TYPE_CHECKING:
    from subface.evaluation import Cell, Result

commands = Commands()


class _ListOptions(click.Command):
    """Reads `--train 2 3` and `--train 2,3` as `--train 2 --train 3`, and likewise `--method`.

    Labels are lists too, but may hold commas.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        option = None
        for position, word in enumerate(args):
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in ("--method", "--train", "--label", "--test-label"):
                follows_option = args[position - 1] == option
                # With DATA left to the end, a path ends the list.
                if not follows_option and args[0].startswith("-") and Path(word).exists():
                    option = None
                else:
                    # A comma also separates one method's settings, which all hold a `=`.
                    parts = re.split(r",(?![^,:]*=)(?=.)", word)
                    first, *more = [word] if option.endswith("label") else parts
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
    ] = ["gabor-k2dpca"],  # noqa: B006 - Click copies the list
    label: Annotated[
        list[str] | None, Option(metavar="TEXT...", help="A name for each method in the tables.")
    ] = None,
    train: Annotated[
        list[int] | None,
        Option(metavar="K...", help="Training images per person, such as: 2 5. Default: 1."),
    ] = None,
    splits: Annotated[
        int | None, Option(metavar="N", help="Seeded random splits. Default: 10.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Train on all of DATA, and test on this.")
    ] = None,
    split_column: Annotated[
        str | None, Option(metavar="NAME", help="The list's column that says train or test.")
    ] = None,
    train_files: Annotated[
        str | None,
        Option(metavar="PATTERN", help="Train on these files, such as: '*-01.jpg|*-02.jpg'."),
    ] = None,
    test_files: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Test on these files. Repeat it for several test sets."),
    ] = None,
    test_label: Annotated[
        list[str] | None, Option(metavar="TEXT...", help="A name for each --test-files.")
    ] = None,
    pairs: Annotated[
        Path | None,
        Option(metavar="FILE", help="Verify the pairs of a CSV list or of LFW's pairs.txt."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Resize to this, or the size of a file's flat rows.")
    ] = None,
    cropped: Cropped = False,
    false_alarms: FalseAlarms = FALSE_ALARMS,
    no_open_set: Annotated[
        bool, Option("--no-open-set", help="Skip the test with strangers, which takes longest.")
    ] = False,
    best_dimension: Annotated[
        bool,
        Option("--best-dimension", help="Add the best dimension on the test set (optimistic)."),
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a self-contained page.")
    ] = None,
    table: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Write a .csv or a .tex table. Repeat it for both."),
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write the answer for every test image.")
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the charts as PDF and PNG.")
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Compare methods on labelled faces, over random splits, a fixed split or a list of pairs."""
    from subface import evaluation

    with progress("Evaluating") as advance:
        results = evaluation.evaluate(
            data,
            _labelled(method, label, "--label", "--method"),
            train or None,
            splits=splits,
            test=test,
            split_column=split_column,
            train_files=train_files,
            test_files=_labelled(test_files or [], test_label, "--test-label", "--test-files")
            or None,
            pairs=pairs,
            size=size,
            cropped=cropped,
            false_alarms=false_alarms,
            open_set=not no_open_set,
            best_dimension=best_dimension,
            report=report,
            table=table or (),
            predictions=predictions or False,
            figures=figures,
            jobs=jobs,
            progress=advance,
        )
    if as_json:
        for result in results:
            print_json(replace(result, predictions=(), pair_predictions=()))
    else:
        rows = [_columns(result, best_dimension) for result in results]
        shown = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        print_table(shown, [[row[name] for name in shown] for row in rows])
    _remark_on(results, verdicts=not as_json)
    for path in filter(None, [*(table or ()), predictions, figures, report]):
        remark(f"Wrote {path}")
    if any(result.unreadable for result in results):
        raise SystemExit(2)


def _labelled(
    values: list[str], labels: list[str] | None, option: str, other: str
) -> list[str] | dict[str, str]:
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

    for column in findings.by_protocol(results) if verdicts else ():
        if len(column) > 1:
            remark(f"{column[0].protocol}: {findings.verdict(column)}")
        for result in column:
            if result.chosen:
                remark(f"{result.protocol}: {result.label} chose {findings.choices(result)}.")
    if copies := max(result.duplicates for result in results):
        remark(
            f"Duplicates: up to {copies:.1f} test images a split are copies of a training image."
        )
    for problem in findings.unreadable(results):
        remark(f"Counted as a face not found: {problem}")


def _columns(result: "Result", best_dimension: bool) -> dict[str, object]:
    """A column that is None in every row is not shown."""
    from subface.evaluation.findings import milliseconds, percent

    rates, best, is_pairs = result.open_set, result.best_dimension, not result.cmc
    spread = f" +/- {percent(result.std)}" if len(result.accuracies) > 1 else ""
    optimistic = f"{_percent(best.accuracy)} at {best.dimension}" if best else ""
    known, strangers = ("True pairs", "False pairs") if is_pairs else ("Known", "Strangers")
    verb = "accepted" if is_pairs else "named"
    return {
        "Method": result.label,
        "Train": result.train,
        "Test": None if result.train else result.protocol,
        "Accuracy" if is_pairs else "Rank-1": _percent(result.accuracy) + spread,
        "95% interval": "{} to {}".format(*map(percent, result.interval)),
        "Best dimension (optimistic)": optimistic if best_dimension else None,
        "EER": _percent(result.equal_error_rate),
        f"{known} {verb}": rates and _percent(rates.known_named_rightly),
        f"{strangers} {verb}": rates and _percent(rates.strangers_named),
        "No face": result.failed_detections,
        "Fit (ms)": milliseconds(result.seconds.fit).rjust(8),
        "Face (ms)": milliseconds(result.seconds.template + result.seconds.match).rjust(9),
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
