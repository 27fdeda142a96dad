"""The device that a job runs on, and the state of its process.

PyTorch takes seconds to import, so it is left alone where the adapter does not use it.
"""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import psutil

from bench.core.forking import usable_cores
from bench.core.memory import keep_freed_memory
from bench.runtimes.processor import allowed, processor_name

# PyTorch's idle threads would spin for milliseconds, on cores that OpenVINO or another program is
# waiting for. This is read when PyTorch loads, so a worker imports this module first.
os.environ.setdefault("GOMP_SPINCOUNT", "20000")


def has_bf16(device: str) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    import torch

    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and allowed("avx512_bf16") and torch.cpu._is_avx512_bf16_supported()


def threads() -> int:
    """`OMP_NUM_THREADS` where it is set, else the physical cores that this process may use."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(chosen))
    return min(psutil.cpu_count(logical=False) or 1, usable_cores())


def prepare_process(seed: int, device: str) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads())
        torch.manual_seed(seed)
    if device == "cpu":
        keep_freed_memory()


@contextmanager
def random_state_kept(device: str) -> Iterator[None]:
    """Whatever is drawn inside, Python's, NumPy's and PyTorch's own generators go on as if nothing was."""
    python, numpy, torch = random.getstate(), np.random.get_state(), sys.modules.get("torch")
    try:
        with torch.random.fork_rng([device] if device.startswith("cuda") else []) if torch else nullcontext():
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def hardware(device: str) -> dict[str, Any]:
    accelerator = None
    if device.startswith("cuda"):
        import torch

        accelerator = torch.cuda.get_device_name(device)
    return {"processor": processor_name(), "threads": threads(), "accelerator": accelerator}


def synchronise(device: str) -> None:
    if device.startswith("cuda"):
        import torch

        torch.cuda.synchronize(device)
