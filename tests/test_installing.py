import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from subface.opencv import REQUIREMENT

BROKEN = {
    "removed": "import sys; sys.modules['cv2'] = None",
    "emptied": "import sys, types; sys.modules['cv2'] = types.ModuleType('cv2')",
}
USES = {
    "Recognizer": "from subface import Recognizer",
    "Gallery": "from subface import Gallery",
    "cluster": "from subface import cluster",
}


def complaint(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("state", "use"), [*(("removed", use) for use in USES), ("emptied", "Recognizer")]
)
def test_a_broken_opencv_gives_the_command_that_repairs_it(state, use):
    last_line = complaint(f"{BROKEN[state]}; {USES[use]}").stderr.splitlines()[-1]
    assert last_line.endswith(f'-m pip install --force-reinstall --no-deps "{REQUIREMENT}"')


def test_the_command_line_says_so_in_one_line(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    program = f"""import sys; sys.path.insert(0, {str(tmp_path)!r})
sys.argv[1:] = 'compare', 'a', 'b'; from subface.cli import main; main()"""
    result = complaint(program)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert "libGL" in line
    assert "--force-reinstall" in line


def test_the_repair_installs_what_is_declared():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert any(each.startswith(REQUIREMENT) for each in project["dependencies"])
