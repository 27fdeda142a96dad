import pytest
import torch

from bench.runtimes import machine, processor

MILAN = "cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\nflags\t\t: sse avx avx2\n\nmodel\t: 9\n"
TURIN = "cpu family: 26\nmodel: 2\nmodel name: AMD EPYC\nflags: avx2 avx512f avx512_bf16 avx512_vnni\n"


@pytest.fixture
def act_as(tmp_path, monkeypatch):
    for switch in processor.SWITCHES:
        monkeypatch.delenv(switch, raising=False)
    monkeypatch.setattr(processor, "CPUINFO", tmp_path / "cpuinfo")
    return processor.CPUINFO.write_text


def test_processors_of_one_name_are_told_apart(act_as):
    act_as(MILAN)
    assert machine.hardware("cpu")["processor"] == "AMD EPYC (family 25, model 1, AVX2)"
    act_as(TURIN)
    assert machine.hardware("cpu")["processor"] == "AMD EPYC (family 26, model 2, AVX2 AVX-512 VNNI bf16)"


def test_a_switch_of_the_libraries_makes_another_processor(act_as, monkeypatch):
    act_as(TURIN)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "avx2")
    assert processor.processor_name().endswith("bf16, ATEN_CPU_CAPABILITY=AVX2)") and machine.has_bf16("cpu")
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "avx2")
    assert "model 2, AVX2, ONEDNN_MAX_CPU_ISA=AVX2" in processor.processor_name()
    assert not machine.has_bf16("cpu")


def test_a_system_without_cpuinfo_gives_its_own_name(act_as, monkeypatch):
    monkeypatch.setattr("platform.processor", lambda: "AMD64 Family 25 Model 1")
    assert processor.processor_name() == "AMD64 Family 25 Model 1"
