import os
import re

import pytest

from bench.core.errors import BadInput
from bench.running.executors.devices import find_devices
from bench.running.executors.ray_cluster import claim

FAKE_TORCH = """
from types import SimpleNamespace
def init():
    if {error!r}:
        raise RuntimeError({error!r})
cards = [SimpleNamespace(name=f"card {{sm}}", uuid=sm, major=sm // 10, minor=sm % 10) for sm in {cards}]
cuda = SimpleNamespace(
    init=init,
    device_count=cards.__len__,
    get_device_properties=cards.__getitem__,
    get_arch_list=lambda: ["sm_75", "sm_80", "sm_90", "compute_90"],
)
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")

    def equip(*cards, error="", listing="GPU 0: Tesla T4 (UUID: GPU-1)"):
        (tmp_path / "torch.py").write_text(FAKE_TORCH.format(cards=cards, error=error))
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return equip


@pytest.fixture
def three_gpus(machine):
    machine(75, 89, 120)


@pytest.mark.parametrize(
    ("choice", "seen"),
    [("auto", ["4", "6", "7"]), ("cuda", ["4", "6", "7"]), ("CUDA:2, cuda:0", ["7", "4"]), ("cpu", [""])],
)
def test_each_worker_sees_one_of_the_gpus_that_the_user_may_use(three_gpus, choice, seen):
    assert [device.environment["CUDA_VISIBLE_DEVICES"] for device in find_devices(choice)] == seen


def test_a_gpu_that_is_not_there_is_refused(three_gpus):
    with pytest.raises(BadInput, match="sees 3 GPUs"):
        find_devices("cuda:3")


@pytest.mark.parametrize(
    ("cards", "fault", "reason"),
    [
        ([70], {}, r"cuda:0 \(card 70\) cannot be used: it is sm_70, and this PyTorch is built for sm_75"),
        ([], {"error": "The driver is too old"}, r"\(Tesla T4\) cannot be used: The driver is too old\."),
        ([], {"error": "No", "listing": "Driver/library version mismatch"}, "version mismatch"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_named_with_the_reason(machine, capsys, cards, fault, reason):
    machine(*cards, **fault)
    assert [device.name for device in find_devices("auto")] == ["cpu"]
    assert re.search(f"{reason}.*Running on the processor", capsys.readouterr().err)
    for choice in ("cuda", "cuda:0"):
        with pytest.raises(BadInput, match=reason):
            find_devices(choice)


def test_the_other_gpus_keep_their_numbers(machine, capsys):
    machine(70, 80)
    assert [device.environment for device in find_devices("cuda")] == [{"CUDA_VISIBLE_DEVICES": "6"}]
    assert "card 70" in capsys.readouterr().err
    with pytest.raises(BadInput, match="card 70"):
        find_devices("cuda:0,cuda:1")


def test_gpus_that_are_absent_or_hidden_give_no_warning(machine, monkeypatch, capsys):
    machine(error="No CUDA GPUs are available", listing="No devices were found")
    assert find_devices("auto")[0].name == "cpu"
    machine(error="No CUDA GPUs are available")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_devices("auto")[0].name == "cpu" and not capsys.readouterr().err


def test_a_ray_task_claims_a_gpu_or_a_whole_node():
    nodes = [{"memory": 1}, {"CPU": 16}, {"CPU": 32, "GPU": 4}]

    assert claim(nodes, "auto") == ("cuda", {"num_gpus": 1, "num_cpus": 8})
    assert claim(nodes, "cpu") == claim(nodes[:2], "auto") == ("cpu", {"num_cpus": 16})
    with pytest.raises(BadInput, match="no GPU"):
        claim(nodes[:2], "cuda")
