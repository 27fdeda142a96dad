"""A run may be anyone's, and may be damaged."""

import json

import pytest

from bench.core.errors import BadInput
from bench.records.store import read_run
from bench.running.restore import restore
from tests.support.coco_files import bench, refusal

CONFIGURED = """
import runpy
from toy import Toy

class Configured(Toy):
    def __init__(self, setup):
        super().__init__(setup)
        self.config = runpy.run_path(setup.settings["config"])["name"]
"""


@pytest.fixture
def run(project):
    cards = project.folder / "adapters"
    project.add_model("toy", config="usual.py")
    (cards / "toy.toml").write_text(
        (cards / "toy.toml").read_text().replace("toy.py:Toy", "wrap.py:Configured")
    )
    (cards / "wrap.py").write_text(CONFIGURED)
    (cards / "usual.py").write_text("name = 'usual'")
    project.run()
    return project.runs()[0]


def test_a_file_that_only_the_record_names_is_run_only_if_the_user_names_it(project, run):
    assert restore(run).config == "usual"
    theirs, trace = run.folder / "theirs.py", project.folder / "executed"
    theirs.write_text(f"name = 'theirs'; open({str(trace)!r}, 'w')")
    relative = theirs.relative_to(project.folder)
    for name, overridden in (
        (theirs, False),
        (f"../{relative}", False),
        (f"mmdet::{theirs}", False),
        (relative, True),
    ):
        content = json.loads((run.folder / "record.json").read_text())
        content["settings"]["config"] = str(name)
        content["overrides"] = {"config": str(name)} if overridden else {}
        (run.folder / "record.json").write_text(json.dumps(content))
        assert "--set config=FILE" in refusal("predict", run.folder, "squares/images/val")
    assert not trace.exists()

    assert bench("predict", run.folder, "squares/images/val", "--set", f"config={relative}").exit_code == 0
    assert trace.exists()
    with pytest.raises(BadInput, match="only names files"):
        restore(read_run(run.folder), named={"rate": 1})


def test_damaged_or_linked_weights_are_named(run, tmp_path):
    weights = run.folder / "model/threshold.json"
    (tmp_path / "outside.json").write_text(weights.read_text())
    weights.write_text("1")
    assert "threshold.json is damaged" in refusal("predict", run.folder, "squares/images/val")
    weights.unlink()
    weights.symlink_to(tmp_path / "outside.json")
    assert "leads out of its run" in refusal("predict", run.folder, "squares/images/val")
