import huggingface_hub
import pytest
import safetensors.torch
import torch
from torch import nn

from bench.adapters.common.storage import WEIGHTS, load_weights, save_weights
from bench.adapters.weights import HUB_FILE, HUB_REVISIONS, imagenet_weights
from bench.core.errors import BadInput

RESNET = "timm/resnet18.tv_in1k"
WHOLE = safetensors.torch.save({"a": torch.zeros(100)})


@pytest.mark.parametrize("kept", [None, 0, 20, -1])
def test_weights_that_are_cut_short_or_gone_are_named(tmp_path, kept):
    save_weights(nn.Linear(4, 4), tmp_path)
    file = tmp_path / WEIGHTS
    file.unlink() if kept is None else file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(BadInput, match=WEIGHTS):
        load_weights(nn.Linear(4, 4), tmp_path)


@pytest.mark.parametrize("other", [nn.Linear(4, 5), nn.Linear(4, 4, bias=False)])
def test_another_models_weights_are_named(tmp_path, other):
    save_weights(other, tmp_path)
    with pytest.raises(BadInput, match="its bias does not fit"):
        load_weights(nn.Linear(4, 4), tmp_path)


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The revisions asked of a stand-in hub, which fills an empty cache."""
    asked = []

    def download(model, file, revision, force_download):
        asked.append(revision)
        path = tmp_path / f"models--{model.replace('/', '--')}" / "snapshots" / str(revision) / file
        path.parent.mkdir(parents=True, exist_ok=True)
        if force_download or not path.exists():
            path.write_bytes(WHOLE)
        return path

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_an_endless_timeout_becomes_one_that_a_socket_can_wait(downloads, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    imagenet_weights(RESNET)
    assert 1000 * huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31


def test_hub_weights_are_fetched_once_at_their_revision(downloads):
    for name in (RESNET, RESNET, f"{RESNET}@abc123", "someone/else"):
        imagenet_weights(name)
    assert downloads == [HUB_REVISIONS[RESNET], "abc123", None]


def test_a_download_that_is_cut_short_is_fetched_again_or_named(downloads, monkeypatch):
    imagenet_weights(RESNET).write_bytes(WHOLE[:-1])
    assert imagenet_weights(RESNET).read_bytes() == WHOLE
    imagenet_weights(RESNET).write_bytes(WHOLE[:-1])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    with pytest.raises(BadInput, match=f"{HUB_FILE} is damaged"):
        imagenet_weights(RESNET)
