from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public face sets, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the face sets in ../shared/data")
    return SHARED_DATA
