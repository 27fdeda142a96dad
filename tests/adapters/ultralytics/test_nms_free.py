import json
from types import SimpleNamespace

import pytest
import torch

from bench.adapters.common.storage import ARCHITECTURE
from bench.adapters.protocol import Setup
from bench.adapters.ultralytics.yolo import Yolo
from bench.training.batches import Batch

IMAGES = torch.randint(256, (2, 64, 96, 1), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def yolo(model="yolo26n.yaml", **settings):
    return Yolo(Setup({"model": model, "width": 0.5, "steps": 3, **settings}, ("a", "b", "c")))


def with_lively_heads(adapter):
    """At the start all scores are alike, and both heads too."""
    for layer in adapter.network.model[-1].modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            torch.nn.init.normal_(layer.weight, std=2)
    adapter.start()
    adapter.model(IMAGES)
    adapter.model.eval()
    return adapter


@pytest.mark.parametrize("model", ["yolo26n.yaml", "yolov10n.yaml"])
def test_losses_and_gradients_equal_ultralytics_from_the_first_step_to_the_last(model):
    ours = with_lively_heads(yolo(model))
    ours.model.train()
    batch = Batch(IMAGES, torch.tensor([[[12.0, 8, 60, 40]], [[0, 0, 0, 0]]]), torch.tensor([[2], [-1]]))
    truth = {"batch_idx": torch.zeros(1), "cls": torch.tensor([2.0]), "img": ours.model.pixels(IMAGES)}
    truth["bboxes"] = torch.tensor([[0.375, 0.375, 0.5, 0.5]])
    ours.network.args = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5, epochs=3)
    theirs, first = ours.network.init_criterion(), ours.network.model[0].conv.weight
    for _ in range(3):
        losses = torch.stack(list(ours.losses(ours.model(IMAGES), batch).values()))
        expected = theirs(ours.network(truth["img"]), truth)[0] / len(IMAGES)
        theirs.update()
        torch.testing.assert_close(losses, expected)
        found, wanted = (torch.autograd.grad(loss.sum(), first)[0] for loss in (losses, expected))
        assert (found - wanted).norm() < 1e-3 * wanted.norm()


def test_predictions_equal_ultralytics_without_nms():
    ours = with_lively_heads(yolo(min_score=0))
    with torch.no_grad():
        theirs = ours.network(ours.model.pixels(IMAGES[:1]))[0][0, :100]
        boxes, scores, labels, _ = ours.detect(IMAGES[:1], 100)
    expected = torch.minimum(theirs[:, :4].clamp(min=0), torch.tensor([96, 64] * 2))
    torch.testing.assert_close(scores, theirs[:, 4], atol=1e-3, rtol=1e-2)
    ours_rows, their_rows = torch.column_stack([boxes, labels]), torch.column_stack([expected, theirs[:, 5]])
    assert torch.cdist(ours_rows[:90], their_rows).amin(1).max() < 0.5


@pytest.mark.parametrize("model", ["yolo26n.yaml", "yolov10n.yaml"])
def test_a_run_of_the_first_release_keeps_its_one_to_many_head_and_nms(model, tmp_path):
    then = with_lively_heads(yolo(model, nms_free=False))
    then.save(tmp_path)
    stored = json.loads((tmp_path / ARCHITECTURE).read_text())
    del stored["nms_free"]
    (tmp_path / ARCHITECTURE).write_text(json.dumps(stored))
    now = yolo(model)
    now.load(tmp_path)
    expected, found = (adapter.predict(IMAGES[0].numpy()) for adapter in (then, now))
    assert now.settings.nms_iou == 0.5 and len(found.boxes) and (found.boxes == expected.boxes).all()
