"""The manual's pages and their Python examples.

Run as a script, it checks the examples with `mypy --strict`, each page as one program.
"""

import re
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def program(page):
    """A page with all but its Python examples blanked, so that line numbers are the page's."""
    parts = re.split(r"(?<=```python\n)(.*?)(?=```)", page.read_text("utf-8"), flags=re.DOTALL)
    return "".join(part if at % 2 else "\n" * part.count("\n") for at, part in enumerate(parts))


WITH_EXAMPLES = [page for page in PAGES if program(page).strip()]


def check_types():
    from mypy import api

    with tempfile.TemporaryDirectory() as folder:
        scripts = {
            Path(folder, f"page_{page.stem.replace('-', '_')}.py"): page for page in WITH_EXAMPLES
        }
        for script, page in scripts.items():
            script.write_text(program(page), "utf-8")
        settings = ["--strict", "--config-file", str(ROOT / "pyproject.toml")]
        report, errors, status = api.run([*settings, *map(str, scripts)])
    for script, page in scripts.items():
        report = report.replace(str(script), str(page.relative_to(ROOT)))
    print(report + errors, end="")
    return status


if __name__ == "__main__":
    sys.exit(check_types())
