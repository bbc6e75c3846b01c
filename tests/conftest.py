import gc
import os
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from subface.cli.app import app

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# No test may download anything. Without this folder, those that need its networks skip.
os.environ["SUBFACE_NETWORKS"] = str(SHARED_DATA / "networks")
# OpenBLAS's idle threads would spin, and take the cores from the other workers of `-n auto`.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.fixture(autouse=True)
def no_abandoned_batch():
    """Collected during a later test, one would change BLAS's threads, and so its rounding."""
    from subface.parallel import _blas_lock

    if _blas_lock.locked():
        gc.collect()
        if _blas_lock.acquire(timeout=1):
            _blas_lock.release()


@pytest.fixture(scope="session")
def data():
    """The folder of public face sets, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the face sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
