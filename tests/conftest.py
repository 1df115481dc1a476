import os

import pytest

from benchmarks.data import DATA


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's corpora and reference files, named by KANOSA_DATA."""
    if not (DATA / "corpora").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no corpora in {DATA}; set KANOSA_DATA (see docs/benchmarks.md)")
    return DATA
