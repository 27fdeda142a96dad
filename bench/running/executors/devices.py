"""The devices of this machine, and the locks that give a job one of them to itself."""

import os
import re
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from bench.core.errors import BadInput
from bench.core.folders import cache
from bench.running.executors.gpus import gpus

LOCK_POLL_SECONDS = 0.2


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
    listed = gpus()
    if choice in ("auto", "cuda"):
        wanted = listed
    else:
        numbers = dict.fromkeys(map(int, re.findall(r"\d+", choice)))
        wanted = [listed[number] for number in numbers] if max(numbers) < len(listed) else []
    usable = [gpu for gpu in wanted if not gpu.fault]
    faults = " ".join(f"{gpu.title} cannot be used: {gpu.fault}" for gpu in wanted if gpu.fault)
    if choice != "auto" and not wanted:
        raise BadInput(f"There is no device '{choice}': PyTorch sees {len(listed)} GPUs. Try --device cpu.")
    if faults and choice != "auto" and not (choice == "cuda" and usable):
        raise BadInput(f"{faults} Try --device cpu.")
    if faults:
        print(f"Warning: {faults}" + " Running on the processor." * (not usable), file=sys.stderr)
    return [
        Device(f"cuda:{gpu.index}", (gpu.uuid,), {"CUDA_VISIBLE_DEVICES": gpu.visible_as}) for gpu in usable
    ] or [processor()]


def processor() -> Device:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    return Device("cpu", tuple(f"core-{core}" for core in sorted(cores)), {"CUDA_VISIBLE_DEVICES": ""})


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
