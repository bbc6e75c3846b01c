import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from face_stack import face_stack
from scenes import write_people

from subface.cli.app import app


def invoke(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.fixture(autouse=True)
def faces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = face_stack(people=4)
    np.savez("faces.npz", images=images, labels=labels)


@pytest.mark.parametrize(
    "line",
    [
        "faces.npz --method pca kpca:degree=3,n_components=4 --train 2 3",
        "--method pca kpca:degree=3,n_components=4 --train 2 3 faces.npz",
        "faces.npz --method pca,kpca:degree=3,n_components=4 --train 2,3",
        "faces.npz --train=2 3 --method=pca --method kpca:degree=3,n_components=4",
    ],
)
def test_lists_may_be_typed_in_any_usual_way(line):
    output = invoke(f"evaluate {line} --splits 2 --json").stdout
    results = [json.loads(text) for text in output.splitlines()]
    assert [(result["method"], result["train"]) for result in results] == [
        (method, train) for method in ("pca", "kpca:degree=3,n_components=4") for train in (2, 3)
    ]
    assert all(result["accuracy"] > 0.5 > result["std"] for result in results)


def test_the_table_labels_the_best_dimension():
    assert "optimistic" not in invoke("evaluate faces.npz --method pca").stdout
    assert "optimistic" in invoke("evaluate faces.npz --method pca --best-dimension").stdout


def test_an_unreadable_photo_is_named_after_the_results(tmp_path):
    write_people(tmp_path / "people")
    (tmp_path / "people/Ada/cut.jpg").write_bytes(b"")
    result = invoke("evaluate people --splits 1 --train 2")
    assert result.exit_code == 2
    assert "gabor-k2dpca" in result.stdout
    assert "cut.jpg" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate faces.npz --method pca eigen", "no method 'eigen'"),
        ("evaluate faces.npz --train two", "--train"),
        ("evaluate missing.mat", "missing.mat"),
        ("evaluate faces.npz --report missing/r.html", "no folder"),
        ("evaluate faces.npz --method pca --train 10", "Lower --train"),
        ("evaluate faces.npz --train 2 --test faces.npz", "--test and --train"),
        ("evaluate faces.npz --method pca lda --label A", "--label for each --method"),
        ("evaluate faces.npz --table faces.npz", "--table a file that ends in .csv or .tex"),
        ("evaluate faces.npz --spoil blur=1", "--spoil is occlusion or noise"),
        ("reproduce", "--orl"),
    ],
)
def test_mistakes_end_with_a_message(line, message):
    result = invoke(line)
    assert result.exit_code == 2
    assert message in result.stderr


def test_several_spoiled_data_sets_give_one_table():
    line = "faces.npz faces.npz --data-label A B --method pca --spoil occlusion=0,0.5 noise=0.2"
    lines = invoke(f"evaluate {line} --splits 1").stdout.splitlines()
    assert lines[0].split()[:4] == ["Method", "Data", "Train", "Spoil"]
    assert [line.split()[1:5] for line in lines[1:]] == [
        [name, "1", *spoil.split()]
        for name in "AB"
        for spoil in ("occlusion 0", "occlusion 0.5", "noise 0.2")
    ]


def test_reproduce_prints_measured_beside_published(monkeypatch):
    monkeypatch.setattr("subface.evaluation.paper.SPLITS", 1)
    images, labels = face_stack(people=2)
    np.savez("faces.npz", images=images, labels=labels)
    lines = invoke("reproduce --yale faces.npz").stdout.splitlines()
    assert lines[0].startswith("Table 2: Yale")
    assert [line.split()[0] for line in lines[2:7]] == [
        "pca", "kpca", "2dpca", "k2dpca", "gabor-k2dpca",
    ]  # fmt: skip
    assert lines[5].split()[2::2] == ["(76.30)", "(85.12)", "(89.00)", "(89.95)"]


def test_a_fixed_split_with_labels_is_exported(tmp_path):
    write_people(tmp_path / "people", photos=4)
    result = invoke(
        "evaluate people --method pca '2dpca:n_components=1|3' --label Eigenfaces '2DPCA, tuned' "
        "--train-files '[01].*' --test-files '2.*' --test-files '3.*' --test-label Third Fourth "
        "--table t.csv --table t.tex --predictions p.csv --no-open-set"
    )
    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines()[4].split()[:3] == ["2DPCA,", "tuned", "Fourth"]
    assert "Strangers" not in result.stdout
    assert "2DPCA, tuned chose 2dpca:n_components=" in result.stderr
    assert "Method & Third & Fourth" in Path("t.tex").read_text()
    assert [len(Path(name).read_text().splitlines()) for name in ("t.csv", "p.csv")] == [5, 13]
