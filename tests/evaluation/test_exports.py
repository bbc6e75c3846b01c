import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from face_stack import face_stack
from PIL import Image

from subface import evaluate
from subface.errors import InputError
from subface.evaluation.splits import random_split
from subface.evaluation.tables import latex_text

AWKWARD = r"""[1] 5% & $x_2$ #1 {a} \emph ~^ <|> --- "q" 'r' `s`"""


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def private_faces(folder):
    images, labels = face_stack(people=3)
    np.savez(folder / "faces.npz", images=images, labels=labels)
    (folder / "faces.npz").chmod(0o600)
    return folder / "faces.npz"


def test_the_csv_files_hold_the_results_and_no_formula(tmp_path):
    images, labels = face_stack(people=6)
    names = [f'=Zoë, "{label}"' for label in labels]
    methods = {"=1+1": "pca:n_components=1", "LDA": "lda"}
    files = {"table": tmp_path / "t.csv", "predictions": tmp_path / "p.csv"}
    results = evaluate((images, names), methods, [2, 3], splits=2, **files)
    table, predictions = rows(tmp_path / "t.csv"), rows(tmp_path / "p.csv")
    assert [row["label"] for row in table] == ["'=1+1", "'=1+1", "LDA", "LDA"]
    for row, result in zip(table, results, strict=True):
        figures = [float(row[name]) for name in ("accuracy", "interval_low", "interval_high")]
        assert figures == pytest.approx([result.accuracy, *result.interval])
        own = [
            p for p in predictions if (p["label"], p["protocol"]) == (row["label"], row["protocol"])
        ]
        assert np.mean([p["person"] == p["predicted"] for p in own]) == pytest.approx(figures[0])
    assert float(table[0]["p_value"]) == pytest.approx(results[0].differences[0].p_value)
    assert (table[0]["best"], table[2]["p_value"]) == ("LDA", "")
    tested = sorted(random_split(labels - 1, 2, 0).test)
    assert [p["image"] for p in predictions[:48]] == [f"image {index + 1}" for index in tested]
    assert predictions[0]["person"] == '\'=Zoë, "1"'


def test_the_latex_table_marks_the_best_and_what_is_below_it(tmp_path):
    methods = {"a_1": "pca:n_components=1", "b": "lda"}
    poor, good = evaluate(face_stack(), methods, 3, splits=2, table=tmp_path / "t.tex")
    first, second = (tmp_path / "t.tex").read_text().splitlines()[7:9]
    assert first.startswith(rf"a\_1 & {100 * poor.accuracy:.1f}\rlap{{$^\dagger$}}")
    assert second.startswith(rf"b & \textbf{{{100 * good.accuracy:.1f}}}\enspace")
    assert "({:.1f}--{:.1f})".format(*100 * np.array(good.interval)) in second


def test_labels_stay_text_in_latex():
    assert (
        latex_text("*[a] 5% \\x{}--\n")
        == r"{*}{[}a] 5\% \textbackslash{}x\{\}-{}-\textbackslash{}n"
    )


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_table_compiles(tmp_path):
    methods = {"Zoë": "pca", AWKWARD: "2dpca", "*b": "kpca"}
    sets, files = dict.fromkeys(["[a]", AWKWARD], face_stack(people=3)), tmp_path / "t.tex"
    evaluate(sets, methods, [1, 2], splits=1, spoil="noise=0,0.1", table=files, open_set=False)
    own = {r"$\ell_{2,1}$": "pca", "[b]": "2dpca"}
    evaluate(sets["[a]"], own, splits=1, table=tmp_path / "u.tex", latex_labels=True)
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    paper += r"\input{t}\input{u}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.slow
def test_figures_are_files_with_plain_names(tmp_path):
    methods = {"../_a $\\bad$": "pca", "../_A $\\bad$": "2dpca"}
    evaluate(private_faces(tmp_path), methods, 2, splits=1, figures=tmp_path / "figures")
    charts = ["accuracy", *(f"{kind}-2-per-person" for kind in ("dimension", "cmc", "roc", "det"))]
    strips = [f"{kind}-a-bad{end}.png" for kind in ("basis", "rebuilt") for end in ("", "-2")]
    expected = {*strips, *(f"{name}.{suffix}" for name in charts for suffix in ("pdf", "png"))}
    assert {path.name for path in tmp_path.rglob("*.p*")} == expected
    assert b"Type3" not in (tmp_path / "figures/accuracy.pdf").read_bytes()
    assert Image.open(tmp_path / "figures/accuracy.png").width == 1200
    if sys.platform != "win32":
        assert (tmp_path / "figures/rebuilt-a-bad.png").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("setting", "name"), [("table", "a.tex"), ("table", "a.csv"), ("predictions", "a.csv")]
)
def test_only_a_file_of_an_earlier_run_is_replaced(setting, name, tmp_path):
    path = tmp_path / name
    for method in ("pca", "2dpca"):
        evaluate(face_stack(people=3), method, splits=1, **{setting: path})
        assert f"\n{method}" in path.read_text()
    path.write_text("path,name\n")
    with pytest.raises(InputError, match="not a table that subface wrote"):
        evaluate(face_stack(people=3), "pca", splits=1, **{setting: path})
    assert path.read_text() == "path,name\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_report_that_shows_any_private_faces_is_private(tmp_path):
    sets = [face_stack(people=2), private_faces(tmp_path)]
    evaluate(sets, "pca", splits=1, report=tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_mode & 0o777 == 0o600
