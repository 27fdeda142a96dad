import pytest

from tests.support.layouts import make_pictures


@pytest.fixture(autouse=True)
def own_splits(tmp_path, monkeypatch):
    """Tests use the same pixels, and would otherwise find each other's kept splits."""
    monkeypatch.setenv("BENCH_SPLITS", str(tmp_path / "splits"))


@pytest.fixture
def pictures(tmp_path):
    return make_pictures(tmp_path / "pictures")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "Stähle 钢"
