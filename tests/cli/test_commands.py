import csv
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from scenes import blank, portraits, scene, write_people

from subface.cli import options
from subface.cli.app import app
from subface.faces.decision import DEFAULT_FALSE_ALARMS

PROGRAM = [sys.executable, "-m", "subface"]
DOCS = Path(__file__).parents[2] / "docs"


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def objects(line, status=0):
    return [json.loads(text) for text in run(f"{line} --json", status).stdout.splitlines()]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    write_people(folder / "people")
    run(f"enroll '{folder}/g.db' '{folder}/people'")
    (folder / "new/trip").mkdir(parents=True)
    scene(portraits("Ada")[4], portraits("Dee")[0]).save(folder / "new/a.jpg", quality=92)
    scene(portraits("Bob")[4]).save(folder / "new/trip/a.jpg", quality=92)
    blank().save(folder / "new/wall.png")
    return folder


@pytest.fixture(autouse=True)
def here(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*.*")}


def test_json_lines_and_a_batch_that_goes_on():
    Path("new/broken.jpg").write_bytes(Path("new/a.jpg").read_bytes()[:2000])
    rows = objects("identify g.db new --top 2 --jobs 2", 2)
    assert [(row["source"], row["status"], row["name"]) for row in rows] == [
        ("new/a.jpg", "known", "Ada"),
        ("new/a.jpg", "unknown", None),
        ("new/broken.jpg", "error", None),
        ("new/trip/a.jpg", "known", "Bob"),
        ("new/wall.png", "no_face", None),
    ]
    assert (
        " ".join(rows[0])
        == "source status name score threshold box candidates error too_poor rival"
    )
    assert [list(one) for one in rows[1]["candidates"]] == [["name", "score"]] * 2
    assert "cut short" in rows[2]["error"]
    assert objects("identify g.db new --top 2 --jobs 1", 2) == rows


def test_a_photo_with_a_videos_extension_is_a_photo():
    shutil.copy("new/a.jpg", "a.mp4")
    expected = [row | {"source": "a.mp4"} for row in objects("identify g.db new/a.jpg")]
    assert objects("identify g.db a.mp4") == expected


def test_tables():
    assert re.search(r"new/trip/a.jpg +known +Bob +0\.\d+", run("identify g.db new").stdout)
    assert re.search(r"Cy +3", run("list g.db").stdout)
    assert re.search(
        r"Threshold +-?0\.\d+, for 1% false alarms\nBasis +\S", run("info g.db").stdout
    )
    assert re.search(r"Ada +0 +3 +0", run("enroll g.db people").stdout)


def test_yes_no_and_error_statuses():
    assert objects("verify g.db Bob new/trip/a.jpg")[0]["match"] is True
    assert run("verify g.db Cy new/trip/a.jpg", 1).stdout.startswith("No match")
    assert objects("compare people/Ada/0.jpg people/Ada/1.jpg")[0]["match"] is True
    run("compare people/Ada/0.jpg people/Bob/0.jpg", 1)
    run("identify g.db new/wall.png")
    run("enroll g.db new/wall.png new/trip --name Bob")
    run("enroll g.db missing.jpg new/a.jpg --name Dee --face 2", 2)
    assert objects("list g.db")[-1] == {"name": "Dee", "faces": 1}


def test_rename_and_remove():
    run("rename g.db Ada Zoë")
    run(f"remove g.db --id {objects('list g.db Zoë')[0]['id']}")
    run("remove g.db Bob")
    assert objects("list g.db") == [{"name": "Cy", "faces": 3}, {"name": "Zoë", "faces": 2}]


def test_merge_move_and_rebuild():
    assert "Bob, who now has 6 faces" in run("merge g.db Cy Bob").stdout
    ids = " ".join(str(face["id"]) for face in objects("list g.db Bob")[3:])
    moved = objects(f"move g.db {ids} Cyrus")
    assert [one["new_id"] for one in moved] == [face["id"] for face in objects("list g.db Cyrus")]
    assert "9 faces of 3 people for pca" in run("rebuild g.db --method pca").stdout
    assert objects("rebuild g.db")[0]["method"] == "pca"


def test_doubts_about_names_are_settled_by_an_option():
    Path("roll").mkdir()
    for number, name in enumerate(("Dee", "Eve"), 1):
        scene(portraits(name)[0]).save(f"roll/STU00{number}.jpg")
    assert "--numbers keep" in run("enroll g.db roll", 2).stderr
    assert [row["name"] for row in objects("enroll g.db roll --numbers keep")] == [
        "STU001",
        "STU002",
    ]
    Path("list.csv").write_text("Photo,Kind,Class\nroll/STU001.jpg,Dee,7B\n")
    assert "--name-column" in run("enroll new.db list.csv", 2).stderr
    assert objects("enroll new.db list.csv --name-column Kind")[0]["name"] == "Dee"


def test_repeating_only_means_all_of_them():
    scene(*(portraits(name)[4] for name in ("Bob", "Cy", "Ada"))).save("new/all.jpg", quality=92)
    rows = objects("identify g.db new --only Ada --only Bob --copy-to both")
    assert [(row["source"], row["name"]) for row in rows] == [
        ("new/all.jpg", "Bob"),
        ("new/all.jpg", "Ada"),
    ]
    assert list(files("both")) == ["all.jpg"]
    assert "No photo shows Ada and Cy" in run("identify g.db new/a.jpg --only Ada --only Cy").stderr


@pytest.mark.slow
def test_narrow_misses_bring_advice_once():
    def just_too_strict(line, status):
        """The remarks at the first rate of false alarms at which nothing matches."""
        for power in range(2, 300):
            result = CliRunner().invoke(app, shlex.split(f"{line} --false-alarms 1e-{power}"))
            if result.exit_code == status and " known" not in result.stdout:
                return result.stderr
        return ""

    probe = "new/trip/a.jpg"
    for line in (f"compare people/Bob/0.jpg {probe}", f"verify g.db Bob {probe}"):
        assert just_too_strict(line, 1).count("--method sface") == 1
        assert run(line).stderr == ""
    remarks = just_too_strict(f"identify g.db {probe} {probe}", 0)
    assert remarks.count("--method sface") == remarks.count("more photos") == 1
    assert "sface" not in run("identify g.db new").stderr
    assert run("compare people/Ada/0.jpg people/Cy/0.jpg --false-alarms 1e-6", 1).stderr == ""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("identify typo.db new", "no such gallery"),
        ("identify new/a.jpg g.db", "not a subface gallery"),
        ("enroll people new", "not a subface gallery"),
        ("enroll typo.db missing", "no such file"),
        ("enroll typo.db new/a.jpg", "--name"),
        ("enroll typo.db people/Ada", "--name"),
        ("enroll typo.db empty", "no photos found"),
        ("enroll typo.db empty --name Ada", "no photos found"),
        ("enroll typo.db list.csv", "line 2"),
        ("enroll typo.db new/a.jpg --name ''", "1 to 200"),
        ("enroll typo.db people --method eigen", "no method"),
        ("enroll typo.db people --face left", "largest"),
        ("enroll typo.db people --jobs 0", "jobs"),
        ("enroll typo.db people --min-face 3", "20"),
        ("enroll g.db people --method pca", "uses the method"),
        ("enroll g.db new/wall.png --name Wall", "nothing was enrolled"),
        ("enroll g.db new/a.jpg --name Nobody", "--face"),
        ("identify g.db new --false-alarms 5", "0.01 for 1%"),
        ("identify g.db new --top many", "--top"),
        ("identify g.db new --json --csv", "one of"),
        ("identify g.db new --only ada", "Did you mean 'Ada'"),
        ("identify g.db new --annotate g.db", "is a file"),
        ("identify g.db new --copy-to g.db/below", "Not a directory"),
        ("verify g.db Ada new/wall.png", "no face"),
        ("compare new/a.jpg new", "directory"),
        ("enroll typo.db people --numbers some", "'keep' or 'drop'"),
        ("rename g.db Ada BOB", "already has someone called 'Bob'"),
        ("merge g.db Ada Rob", "Did you mean 'Bob'"),
        ("move g.db 1 99 Bob", "no face 99"),
        ("rebuild g.db --method eigen", "no method"),
        ("rebuild typo.db --method pca", "no such gallery"),
        ("remove g.db", "either"),
        ("remove g.db --id 99", "no face 99"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(line, cause):
    Path("empty").mkdir()
    Path("list.csv").write_text("path,name\nnew/a.jpg,\n")
    before = files(".")
    assert cause in run(line, 2).stderr
    assert files(".") == before


def test_annotation_keeps_the_inputs_even_in_their_own_folder():
    before = files("new")
    for _ in range(2):
        run("identify g.db new --annotate new/marked")
    assert sorted(files("new/marked")) == ["a.jpg", "trip-a.jpg", "wall.jpg"]
    x, y, _, height = objects("identify g.db new/a.jpg")[0]["box"]
    red, _, blue = Image.open("new/marked/a.jpg").getpixel((x, y + height // 2))
    assert blue > red + 40
    run("identify g.db new --annotate new")
    assert before.items() < files("new").items()


@pytest.mark.parametrize("command", ["identify g.db", "cluster"])
def test_a_photo_with_no_face_points_to_min_face(command):
    assert "--min-face" in run(f"{command} new").stderr
    assert "--min-face" not in run(f"{command} new/trip").stderr


def test_collecting_photos():
    assert [row["name"] for row in objects("identify g.db new --only Bob --copy-to bob")] == ["Bob"]
    assert files("bob") == {"a.jpg": Path("new/trip/a.jpg").read_bytes()}
    run("rename g.db Bob ../Bob")
    run("identify g.db new --copy-to sorted")
    assert sorted(files("sorted")) == ["Ada/a.jpg", "_Bob/a.jpg"]


def test_names_and_paths_stay_text():
    name = '=SUM(1,"[red]x[/]")'
    run(f"rename g.db Bob '{name}'")
    Path("new/trip/a.jpg").rename(os.fsdecode(b"new/trip/\x1b[2J\xff.jpg"))
    table = run("identify g.db new/trip").stdout
    assert name in table
    assert "\\x1b[2J" in table
    (row,) = csv.DictReader(io.StringIO(run("identify g.db new/trip --csv").stdout))
    assert row["name"] == row["candidate_1"] == f"'{name}"
    assert Path(objects("identify g.db new/trip")[0]["source"]).exists()


def test_demo():
    named, total = re.search(r"Named (\d+) of (\d+)", run("demo").stdout).groups()
    assert int(named) >= 0.85 * int(total)
    assert Image.open("subface-demo/contact-sheet.png").width > 900


@pytest.mark.slow
def test_a_closed_pipe_and_ctrl_c_end_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*PROGRAM, "identify", "g.db", *["new"] * 200, "--json"]
    with subprocess.Popen(command, **pipes) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)
    # A background job inherits "ignore Ctrl-C".
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, preexec_fn=listen, **pipes) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert (child.communicate()[1], child.returncode) == (b"", 130)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy|rich|PIL"),
        ("identify g.db new/a.jpg", "scipy|sklearn|rich|pillow_heif|av|pydantic"),
    ],
)
def test_start_up_imports_only_what_it_needs(line, unwanted):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *line.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.findall(rf"\| +({unwanted})\b", imported)


def test_the_manuals_python_example_runs(capsys):
    Path("people").rename("photos")
    shutil.copy("new/a.jpg", "party.jpg")
    for number in (1, 2):
        scene(portraits("Ada")[4 + number]).save(f"ada{number}.jpg")
    page = (DOCS / "usage.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert "known Ada" in capsys.readouterr().out


def test_the_default_share_is_the_librarys():
    assert options.FALSE_ALARMS == DEFAULT_FALSE_ALARMS


@pytest.mark.parametrize("name", app.list_commands(None))
def test_every_command_and_option_is_documented(name):
    command = app.get_command(None, name)
    pages = [page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md")]
    manual = "\n".join(page for page in pages if f"subface {name}" in page)
    assert manual, f"no page shows `subface {name}`"
    assert command.help
    for parameter in command.params:
        assert parameter.help, f"{parameter.name} has no help"
        for flag in (f for f in parameter.secondary_opts or parameter.opts if f.startswith("--")):
            assert re.search(rf"{flag}(?![\w-])", manual), f"{flag} is not in docs/"
