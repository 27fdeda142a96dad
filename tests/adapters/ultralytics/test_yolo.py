import json

import pytest
import torch
from torchvision.ops import box_convert

from bench.adapters.protocol import Setup
from bench.adapters.ultralytics.framework import Conv
from bench.adapters.ultralytics.settings import model_file
from bench.adapters.ultralytics.yolo import ARCHITECTURE, Yolo
from bench.core.errors import BadInput
from bench.training.batches import Batch

IMAGES = torch.randint(256, (2, 64, 96, 1), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def yolo(model, **settings):
    return Yolo(Setup({"model": model, **settings}, ("a", "b", "c")))


def test_decoding_equals_ultralytics():
    ours = yolo("yolo11n.yaml")
    for branch in (*ours.network.model[-1].cv2, *ours.network.model[-1].cv3):
        torch.nn.init.normal_(branch[-1].bias)
    ours.model.eval()
    with torch.no_grad():
        theirs = ours.network(ours.model.pixels(IMAGES))[0][0].T
        boxes, scores, labels = (part[0] for part in ours.candidates(ours.model(IMAGES), 64, 96, 10_000))
    expected = box_convert(theirs[:, :4], "cxcywh", "xyxy")
    nearest = torch.cdist(boxes, expected, p=1).argmin(1)
    assert len(nearest.unique()) == len(expected)
    torch.testing.assert_close(boxes, expected[nearest], atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(scores, theirs[nearest, 4 + labels])


def test_losses_equal_ultralytics():
    ours = yolo("yolov8n.yaml")
    boxes = torch.tensor([[[12, 8, 60, 40]], [[0, 0, 0, 0]]]).float()
    losses = ours.losses(ours.model(IMAGES), Batch(IMAGES, boxes, torch.tensor([[2], [-1]])))
    truth = {
        "batch_idx": torch.zeros(1),
        "cls": torch.tensor([2.0]),
        "bboxes": torch.tensor([[0.375, 0.375, 0.5, 0.5]]),
    }
    _, theirs = ours.network.loss(truth | {"img": ours.model.pixels(IMAGES)})
    torch.testing.assert_close([loss.detach() for loss in losses.values()], list(theirs.values()))


def test_yolov4_has_mish_in_its_backbone_and_leaks_it_nowhere():
    def activations(layers):
        return {type(layer.act).__name__ for layer in layers.modules() if isinstance(layer, Conv)}

    layers = yolo("yolov4.yaml", width=0.125).network.model
    assert (activations(layers[:11]), activations(layers[11:])) == ({"Mish"}, {"LeakyReLU"})
    assert activations(yolo("yolov3.yaml", width=0.125).network) == {"SiLU"}


def test_wrong_models_are_bad_input():
    with pytest.raises(BadInput, match=r"Did you mean 'yolov8\.yaml'"):
        model_file("yolvo8.yaml")
    with pytest.raises(BadInput, match="never downloaded"):
        model_file("yolo11n.pt")
    with pytest.raises(BadInput, match="ends in Segment"):
        yolo("yolov8n-seg.yaml").describe()
    with pytest.raises(BadInput, match=r"Ultralytics' RT-DETR.*use the model `rtdetr`"):
        yolo("rtdetr-l.yaml").describe()


def test_a_model_with_stride_64_takes_images_that_are_no_multiple_of_it():
    ours = yolo("yolov8n-p6.yaml", width=0.25, min_score=0)
    batch = Batch(IMAGES, torch.tensor([[[12.0, 8, 60, 40]]] * 2), torch.tensor([[2]] * 2))
    assert all(loss > 0 for loss in ours.losses(ours.model(IMAGES), batch).values())
    assert len(ours.predict(IMAGES[0].numpy()).scores)


def save_tiny(folder, layer=("Conv", [8, 3, 2]), **more):
    tiny = {"backbone": [[-1, 1, "Conv", [8, 3, 2]]], "head": [[[0], 1, "Detect", ["nc"]]]}
    tiny |= {"channels": 1, "nc": 3}
    (folder / "tiny.yaml").write_text(json.dumps(tiny))
    yolo(str(folder / "tiny.yaml")).save(folder)
    (folder / ARCHITECTURE).write_text(json.dumps(tiny | {"backbone": [[-1, 1, *layer]]} | more))


def test_a_stored_architecture_runs_nothing_and_opens_nothing(tmp_path, monkeypatch):
    save_tiny(tmp_path)
    yolo("gone.yaml").load(tmp_path)
    save_tiny(tmp_path, activation=f"open({str(tmp_path / 'made')!r}, 'w')")
    with pytest.raises(BadInput, match=ARCHITECTURE):
        yolo("gone.yaml").load(tmp_path)
    assert not (tmp_path / "made").exists()
    save_tiny(tmp_path, ("DetectionModel", ["tiny.yaml"]))
    with pytest.raises(BadInput, match="DetectionModel is none"):
        yolo("gone.yaml").load(tmp_path)
    asked = []
    monkeypatch.setattr("torchvision.models.get_model", lambda name, weights: asked.append(weights))
    save_tiny(tmp_path, ("TorchVision", [8, "resnet18", "DEFAULT"]))
    with pytest.raises(BadInput, match="not what the run stored"):
        yolo("gone.yaml").load(tmp_path)
    assert asked == [None]


def test_a_stored_architecture_that_is_cut_short_is_named(tmp_path):
    (tmp_path / ARCHITECTURE).write_text('{"backbone": [')
    with pytest.raises(BadInput, match=ARCHITECTURE):
        yolo("yolo11n.yaml").load(tmp_path)
