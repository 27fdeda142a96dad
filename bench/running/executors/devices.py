"""The devices of this machine, and the locks that give a job one of them to itself."""

import os
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from bench.core.errors import BadInput
from bench.core.folders import cache

LOCK_POLL_SECONDS = 0.2
LIST_GPUS = """
import torch
for index in range(torch.cuda.device_count()):
    print("gpu", torch.cuda.get_device_properties(index).uuid)
"""


@dataclass(frozen=True)
class Device:
    name: str
    """`cpu` or `cuda:N`."""
    parts: tuple[str, ...]
    """What it is made of: processor cores, or a GPU's UUID. Devices that share a part take turns."""
    environment: dict[str, str] = field(default_factory=dict)
    """Makes it the only device that a worker sees."""

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]


def find_devices(choice: str) -> list[Device]:
    """`auto` is every GPU, or else the processor; `cuda` is every GPU; `cuda:0,cuda:2` those two."""
    choice = choice.lower().replace(" ", "")
    if choice == "cpu":
        return [processor()]
    if not re.fullmatch(r"auto|cuda|cuda:\d+(,(cuda:)?\d+)*", choice):
        raise BadInput(
            f"Unknown device '{choice}'. Valid: auto, cpu, cuda, cuda:N, or a list as cuda:0,cuda:2."
        )
    present = gpus()
    if choice == "auto":
        return present or [processor()]
    wanted = dict.fromkeys(map(int, re.findall(r"\d+", choice))) or range(len(present))
    if not present or max(wanted) >= len(present):
        raise BadInput(f"There is no device '{choice}': PyTorch sees {len(present)} GPUs. Try --device cpu.")
    return [present[index] for index in wanted]


def processor() -> Device:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    return Device("cpu", tuple(f"core-{core}" for core in sorted(cores)), {"CUDA_VISIBLE_DEVICES": ""})


def gpus() -> list[Device]:
    """Those that PyTorch can use. Another process asks, and only where there is an NVIDIA driver."""
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run([sys.executable, "-P", "-c", LIST_GPUS], capture_output=True, text=True).stdout
    visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
    return [
        Device(f"cuda:{index}", (uuid,), {"CUDA_VISIBLE_DEVICES": visible[index] if visible else str(index)})
        for index, uuid in enumerate(re.findall(r"^gpu (\S+)$", listing, re.MULTILINE))
    ]


@contextmanager
def reserve(device: Device, waiting: Callable[[], None]) -> Iterator[None]:
    """Waits for the jobs of other commands to leave the device. `waiting` is called while it does."""
    with ExitStack() as held:
        for part in device.parts:
            held.enter_context(
                hold(FileLock(cache("locks") / f"{socket.gethostname()}-{part}.lock"), waiting)
            )
        yield


@contextmanager
def hold(lock: FileLock, waiting: Callable[[], None]) -> Iterator[None]:
    while not lock.is_locked:
        try:
            lock.acquire(timeout=LOCK_POLL_SECONDS)
        except Timeout:
            waiting()
    try:
        yield
    finally:
        lock.release()
