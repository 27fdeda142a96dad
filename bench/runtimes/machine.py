"""The device that a job runs on, and the state of its process."""

import ctypes
import os
import platform
import random
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from bench.core.errors import BadInput

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def resolve_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise BadInput(f"There is no device '{name}': PyTorch sees {torch.cuda.device_count()} GPUs.")
    return name


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def threads() -> int:
    """`OMP_NUM_THREADS` where it is set, else the physical cores that this process may use."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(chosen))
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def prepare_process(seed: int, device: str) -> None:
    # Ultralytics sets this variable to 1 on import unless it has a value.
    os.environ["OMP_NUM_THREADS"] = str(threads())
    torch.set_num_threads(threads())
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    if device.startswith("cuda"):
        torch.cuda.set_device(torch.device(device).index or 0)
    else:
        _keep_freed_memory()


def _keep_freed_memory() -> None:
    """glibc hands every large tensor back to the kernel, and the next one pays a fault for each page."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)


def hardware(device: str) -> dict[str, Any]:
    accelerator = torch.cuda.get_device_name(device) if device.startswith("cuda") else None
    return {"processor": _processor(), "threads": threads(), "accelerator": accelerator}


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def synchronise(device: str) -> None:
    if device.startswith("cuda"):
        torch.cuda.synchronize(device)
