import os

import pytest

from bench.core.errors import BadInput
from bench.running.executors.devices import find_devices
from bench.running.executors.ray_cluster import claim

FAKE_TORCH = """
from types import SimpleNamespace
cuda = SimpleNamespace(device_count=lambda: 3, get_device_properties=lambda n: SimpleNamespace(uuid=f"u{n}"))
"""


@pytest.fixture
def three_gpus(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(FAKE_TORCH)
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")


@pytest.mark.parametrize(
    ("choice", "seen"),
    [("auto", ["4", "6", "7"]), ("cuda", ["4", "6", "7"]), ("CUDA:2, cuda:0", ["7", "4"]), ("cpu", [""])],
)
def test_each_worker_sees_one_of_the_gpus_that_the_user_may_use(three_gpus, choice, seen):
    assert [device.environment["CUDA_VISIBLE_DEVICES"] for device in find_devices(choice)] == seen


def test_a_gpu_that_is_not_there_is_refused(three_gpus):
    with pytest.raises(BadInput, match="sees 3 GPUs"):
        find_devices("cuda:3")


def test_a_ray_task_claims_a_gpu_or_a_whole_node():
    nodes = [{"memory": 1}, {"CPU": 16}, {"CPU": 32, "GPU": 4}]

    assert claim(nodes, "auto") == ("cuda", {"num_gpus": 1, "num_cpus": 8})
    assert claim(nodes, "cpu") == claim(nodes[:2], "auto") == ("cpu", {"num_cpus": 16})
    with pytest.raises(BadInput, match="no GPU"):
        claim(nodes[:2], "cuda")
