"""The contract test of `bench adapter check`, over the built-in cards and those in the guide."""

import pytest

from bench.adapters.protocol import Setup
from bench.adapters.ultralytics.architecture import read_checkpoint
from bench.adapters.ultralytics.yolo import Yolo
from bench.cards.models import BUILT_IN, find_models, model_card
from bench.extending.contract import check_adapter
from tests.support.guides import write_guide_files
from tests.support.ultralytics_files import write_checkpoint

BUILT_IN_CARDS = [name for name, card in find_models().cards.items() if card.origin == BUILT_IN]
# With so many classes, Ultralytics builds a wider head than it does for a few.
COCO_LIKE = [f"thing{number}" for number in range(80)]


def assert_keeps_contract(name, **overrides):
    card = model_card(name)
    for extra in ("anomalib", "transformers"):
        if extra in card.adapter:
            pytest.importorskip(extra)
    findings = list(check_adapter(card, "smoke", overrides, None, "cpu"))
    expected_skips = ["colour"] if card.task == "sequence" else []
    assert [finding for finding in findings if finding.status == "failed"] == []
    assert [finding.check for finding in findings if finding.status == "skipped"] == expected_skips


@pytest.mark.parametrize("name", [*BUILT_IN_CARDS, "mine", "attention", "gated", "fcos"])
def test_card_keeps_the_contract(name, own_folder):
    write_guide_files(own_folder)
    assert_keeps_contract(name)


def test_local_weights_keep_the_contract(own_folder):
    write_checkpoint(own_folder / "start.pt", COCO_LIKE)
    assert_keeps_contract("yolo11n", model="start.pt")


def test_training_starts_from_all_local_weights_but_the_class_outputs(tmp_path):
    file = write_checkpoint(tmp_path / "start.pt", COCO_LIKE)
    adapter = Yolo(Setup({"model": str(file)}, ("dent", "mark")))
    adapter.start()
    ours, theirs = adapter.network.state_dict(), read_checkpoint(file).state_dict()
    changed = {name for name in theirs if not ours[name].equal(theirs[name])}
    assert changed == {f"model.22.cv3.{level}.2.{part}" for level in range(3) for part in ("weight", "bias")}
