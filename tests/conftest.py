import gc
import os
from pathlib import Path

import pytest

# mmengine's yapf fills a cache on its first import, and a second process can read it half written.
# This import is over before xdist starts its workers.
import yapf  # noqa: F401

from bench.core.memory import collector_paused
from tests.support.project import Project

# Read before any test redirects it.
REAL_DATA = os.environ.get("BENCH_DATA")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Each worker has a core, not the machine.


def pytest_configure(config):
    # xdist would take the files with fewest tests last, and those are among the longest.
    config.option.loadscopereorder = False


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """It imports every framework, whose objects no later collection of garbage need walk."""
    with collector_paused():
        collected = yield
        gc.freeze()
    return collected


def pytest_unconfigure():
    gc.unfreeze()  # Or PyTorch's triton would end by listing its objects as leaked.


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test reads or fills the user's own cache and data folders unless it asks to."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("BENCH_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("BENCH_SPLITS", str(tmp_path_factory.mktemp("splits")))
        yield


@pytest.fixture
def real_data(monkeypatch):
    """Call it with a data set's name to get its folder, or to skip."""

    def folder(name):
        if not REAL_DATA or not (Path(REAL_DATA) / name).is_dir():
            pytest.skip(f"needs {name} in $BENCH_DATA: bench data fetch {name}")
        monkeypatch.setenv("BENCH_DATA", str(Path(REAL_DATA).resolve()))
        return Path(REAL_DATA).resolve() / name

    return folder


@pytest.fixture(scope="session")
def reference():
    """The stock frameworks' predictions on NEU-DET and their scores, which hold labels we don't ship."""
    folder = Path(REAL_DATA or ".").resolve().parent / "reference"
    if not (folder / "expected.json").is_file():
        pytest.skip("needs the stock frameworks' predictions in a folder `reference` beside $BENCH_DATA")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path, monkeypatch)
    yield made
    made.close()
