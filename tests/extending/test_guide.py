"""The guide's models, as written. test_every_card.py holds them to the contract."""

import subprocess
import sys
from dataclasses import replace

import pytest

from bench.adapters import BadInput, Setup, Training
from bench.running.planning.imports import import_class
from bench.running.planning.plan import RunRequest, plan
from tests.support.guides import write_guide_files
from tests.support.spots import spots

OWN_CODE = {"mine": "mine.py", "attention": "blocks.py", "gated": "gated_neck.py"}
NEW_WEIGHTS = {"mine": "head.1.weight", "attention": "model.7.gate.0.weight", "gated": "neck.gate.weight"}


@pytest.fixture
def planned(project):
    write_guide_files(project.folder)
    request = RunRequest("spots.toml", data="squares")
    return lambda name, **more: plan(replace(request, models=[name], **more), "cpu", dry=True)[0]


def built(job, **changes):
    setup = Setup(job.settings.values | changes, ("light", "dark"))
    return import_class(job.card.adapter, job.card.folder)(setup)


@pytest.mark.parametrize("name", OWN_CODE)
def test_it_trains_its_own_layers_in_the_closed_division(name, planned, tmp_path):
    job = planned(name)
    assert job.departures == {}
    adapter = built(job, weights="random", steps=2, batch_size=2, weight_decay=0)
    (new,) = (one for key, one in adapter.model.named_parameters() if key.endswith(NEW_WEIGHTS[name]))
    before, samples = new.detach().clone(), spots(tmp_path, 2)
    adapter.fit(samples, samples, Training(tmp_path, lambda *progress: None))
    assert adapter.describe().backbone.startswith("ResNet-18") and not new.equal(before)


@pytest.mark.parametrize("name", OWN_CODE)
def test_an_edit_of_its_code_trains_it_again(name, planned, project, monkeypatch):
    monkeypatch.delitem(sys.modules, "gated_neck", raising=False)  # as another test's folder held it
    before = planned(name).training_key
    with (project.folder / "adapters" / OWN_CODE[name]).open("a") as file:
        file.write("SCALE = 2\n")
    assert planned(name).training_key != before


def test_new_weights_in_a_checkpoints_folder_train_it_again(planned, project):
    (folder := project.folder / "coco").mkdir()
    (folder / "config.json").write_text("{}")
    keys = set()
    for weights in ("first", "second"):
        (folder / "model.safetensors").write_text(weights)
        keys.add(planned("detr", overrides={"model": "coco/config.json"}).training_key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("detr", {}),
        ("attention", {"backbone": "native"}),
        ("gated", {"weights": "timm/resnet18.tv_in1k"}),
        ("gated", {"overrides": {"backbone.depth": 34}}),
    ],
)
def test_a_backbone_of_its_own_is_the_open_division(name, overrides, planned):
    assert planned(name, overrides=overrides).departures["backbone"] == "native"


def test_a_decoder_of_the_wrong_shape_is_explained(planned, tmp_path):
    adapter = built(planned("mine", profile="smoke"))
    adapter.decode = lambda outputs, height, width: (outputs[1], outputs[0].amax(2))
    with pytest.raises(BadInput, match=r"scores of \(batch, count, 2\)"):
        adapter.predict(spots(tmp_path, 1)[0].read())


def test_the_names_for_pytorch_load_it_only_when_used():
    code = "import sys; from bench.adapters import Setup, TorchSettings; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
