"""Where jobs run: on this machine's devices, or on a `cluster`."""

from collections.abc import Sequence
from queue import SimpleQueue
from typing import Protocol

from bench.running.executors.devices import Device
from bench.running.executors.process import run_in_process
from bench.running.jobs import Job, JobResult
from bench.running.worker.events import Listener
from bench.running.workspace import Workspace


class Executor(Protocol):
    device: str
    slots: int
    """How many jobs it takes at once."""

    def run(self, job: Job, workspace: Workspace, listen: Listener) -> JobResult: ...


class ThisMachine:
    """Each device takes one job at a time."""

    def __init__(self, devices: Sequence[Device], patience: float) -> None:
        self.device = devices[0].kind
        self.slots = len(devices)
        self._patience = patience
        self._free: SimpleQueue[Device] = SimpleQueue()
        for device in devices:
            self._free.put(device)

    def run(self, job: Job, workspace: Workspace, listen: Listener) -> JobResult:
        device = self._free.get()
        try:
            return run_in_process(job, workspace, device, self._patience, listen)
        finally:
            self._free.put(device)
