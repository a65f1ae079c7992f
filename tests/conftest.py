import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real measurements, which is read in place and is no part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TRILINEA_DATA", default))
    if not folder.is_dir():
        reason = f"no reference data at {folder}; set TRILINEA_DATA to its folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder
