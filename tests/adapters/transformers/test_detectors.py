import json

import numpy as np
import pytest
import torch

from bench.adapters.common.storage import ARCHITECTURE
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.core.errors import BadInput
from bench.exporting.formats import open_model, write_model
from bench.runtimes.switching import use_runtime
from bench.tasks.detection.export import WholeDetector
from bench.training.batches import Batch
from tests.support.spots import spots

transformers = pytest.importorskip("transformers")

from bench.adapters.transformers.detector import TransformersDetector  # noqa: E402

IMAGES = torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
SMALL = {
    "d_model": 32,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
}


def detector(card="rtdetr", channels=3, **changes):
    settings = model_card(card).settings_for("smoke", "") | {"steps": 1, "batch_size": 2} | changes
    return TransformersDetector(Setup(settings, ("a", "b"), channels))


def fitted(adapter, folder):
    samples = spots(folder, 2)
    adapter.fit(samples, samples, Training(folder, lambda *progress: None))
    return adapter


def stock_twin(ours):
    """The framework's own model, with its own timm backbone, holding our weights."""
    backbone = transformers.TimmBackboneConfig(backbone="test_resnet", out_indices=[2, 3, 4])
    config = ours.architecture["config"] | {"backbone_config": backbone, "freeze_backbone_batch_norms": False}
    config = transformers.AutoConfig.for_model(**config, num_labels=2)
    theirs = transformers.AutoModelForObjectDetection.from_config(config)
    trunk = {f"model.backbone.model._backbone.{k}": v for k, v in ours.trunk.backbone.state_dict().items()}
    theirs.load_state_dict(ours.model.detector.state_dict() | trunk)
    return theirs.to(memory_format=torch.channels_last)


@pytest.mark.parametrize("card", ["rtdetr", "dfine"])
def test_losses_and_boxes_equal_the_frameworks(card):
    ours = detector(card, backbone_stages=4)
    theirs, pixels = stock_twin(ours), ours.trunk.pixels(IMAGES)
    batch = Batch(IMAGES, torch.tensor([[[12.0, 8, 60, 40]], [[0, 0, 0, 0]]]), torch.tensor([[1], [-1]]))
    truth = [
        {"class_labels": torch.tensor([1]), "boxes": torch.tensor([[0.375, 0.375, 0.5, 0.5]])},
        {"class_labels": torch.zeros(0).long(), "boxes": torch.zeros(0, 4)},
    ]
    torch.manual_seed(0)  # for the denoising queries
    found = ours.losses(ours.model.train()(IMAGES), batch)["total"]
    torch.manual_seed(0)
    torch.testing.assert_close(found, theirs.train()(pixels, labels=truth).loss)

    with torch.no_grad():
        boxes, scores, labels = (part[0] for part in ours.candidates(ours.model.eval()(IMAGES), 64, 96, 10))
        decode = transformers.RTDetrImageProcessor().post_process_object_detection
        expected = decode(theirs.eval()(pixels), threshold=0, target_sizes=[(64, 96)] * 2)[0]
    order = scores.argsort(descending=True)
    torch.testing.assert_close(
        {"scores": scores[order], "labels": labels[order], "boxes": boxes[order]}, expected
    )


@pytest.mark.parametrize("card", ["rtdetr", "dfine"])
def test_a_batch_of_clean_crops_teaches_it(card):
    ours = detector(card)
    clean = Batch(IMAGES, torch.zeros(2, 1, 4), torch.full((2, 1), -1))
    assert 0 < ours.losses(ours.model.train()(IMAGES), clean)["total"] < torch.inf


def test_a_wide_grey_frame_is_cut_into_tiles_of_the_training_size_also_on_openvino(tmp_path):
    fitted(detector(channels=1, crop=64), tmp_path).save(tmp_path)
    loaded = detector(channels=1, crop=64)
    loaded.load(tmp_path)
    frame = np.random.default_rng(0).integers(256, size=(100, 400, 1), dtype=np.uint8)
    expected = loaded.predict(frame)
    assert loaded.settings.tile == 64 and expected.boxes[:, 0].max() > 300
    use_runtime(loaded, "openvino", "fp32")
    np.testing.assert_allclose(loaded.predict(frame).scores[:10], expected.scores[:10], rtol=1e-3)


def test_the_exported_graph_gives_the_same_boxes(tmp_path):
    whole, tile = (
        WholeDetector(fitted(detector("dfine", 1, crop=64), tmp_path)).eval(),
        IMAGES[:1, :, :64, :1].clone(),
    )
    write_model(whole, tile, ["boxes", "scores", "labels"], "{}", tmp_path / "model.onnx")
    other = tile.flip(1).numpy()
    found, expected = open_model(tmp_path / "model.onnx")(other), whole.graph(other)
    assert len(expected[1]) > 5
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-3)
    np.testing.assert_allclose(np.sort(found[0], 0), np.sort(expected[0], 0), atol=0.05)


@pytest.fixture
def checkpoint(tmp_path):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4)
    labels = dict(enumerate(["person", "fire hydrant", "toothbrush"]))
    config = transformers.DetrConfig(**SMALL, backbone_config=backbone, id2label=labels)
    trained = transformers.DetrForObjectDetection(config)
    trained.save_pretrained(tmp_path / "coco")
    (tmp_path / "coco/preprocessor_config.json").write_text('{"do_normalize": false}')
    settings = {"model": str(tmp_path / "coco/config.json"), "steps": 1, "batch_size": 2}
    return trained, lambda **more: TransformersDetector(Setup(settings | more, ("a", "b")))


def test_a_checkpoint_gives_all_weights_but_the_classes_and_is_not_needed_afterwards(checkpoint, tmp_path):
    trained, build = checkpoint
    ours = build()
    ours.start()
    weights = ours.model.detector.state_dict()
    changed = {name for name, tensor in trained.state_dict().items() if not weights[name].equal(tensor)}
    assert changed == {"class_labels_classifier.weight", "class_labels_classifier.bias"}
    assert ours.model.first(torch.full((1, 1, 1, 1), 255)).flatten().tolist() == [1, 1, 1]
    fitted(ours, tmp_path).save(tmp_path)
    loaded = build(model="gone/config.json")
    loaded.load(tmp_path)
    image = IMAGES[0, ..., :1].numpy()
    assert np.array_equal(loaded.predict(image).boxes, ours.predict(image).boxes)
    assert (loaded.describe().pretrained, loaded.describe().pretrained_on) == (True, "COCO")
    with pytest.raises(BadInput, match="no weights that fit"):
        build(config={"decoder_layers": 3}).start()


def test_a_stored_config_names_no_code_and_no_file(tmp_path):
    fitted(detector(channels=1), tmp_path).save(tmp_path)
    stored = json.loads((tmp_path / ARCHITECTURE).read_text())
    named = {"attn_implementation": "eager", "auto_map": {"AutoModel": "mine.Model"}, "backbone": "mine"}
    stored["config"] |= named | {"note": "../mine.py"}
    (tmp_path / ARCHITECTURE).write_text(json.dumps(stored))
    loaded = detector(channels=1)
    loaded.load(tmp_path)
    config = loaded.model.detector.config
    assert config._attn_implementation != "eager" and not {*named, "note"} & config.to_dict().keys()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "rt_dter_v2"}, "Did you mean 'rt_detr_v2'"),
        ({"config": {"num_querys": 5}}, "Did you mean 'num_queries'"),
        ({"config": {"attn_implementation": "eager"}}, "cannot set 'attn_implementation'"),
        ({"config": {}}, "places to take queries from"),
        ({"tile": 256}, "Set `crop`, not `tile`"),
        ({"model": "yolos"}, "brings its own backbone"),
    ],
)
def test_wrong_settings_are_named(changes, message, tmp_path):
    with pytest.raises((BadInput, ValueError), match=message):
        fitted(detector(channels=1, **changes), tmp_path)
