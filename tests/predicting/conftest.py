import shutil

import pytest

from tests.support.project import Project


@pytest.fixture(scope="session")
def toy_project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        project = Project(tmp_path_factory.mktemp("predict"), patch)
        assert project.run().exit_code == 0
    return project


@pytest.fixture
def trained(toy_project, monkeypatch):
    """A project with one run of the toy detector, as the working directory."""
    monkeypatch.chdir(toy_project.folder)
    monkeypatch.syspath_prepend(toy_project.folder / "adapters")
    monkeypatch.setenv("TOY_NOTES", str(toy_project.notes_folder))
    return toy_project


@pytest.fixture
def run(trained, tmp_path):
    """A copy of that run's folder, which a test may change."""
    return shutil.copytree(trained.runs()[0].folder, tmp_path / "run")
