"""Jobs as Ray tasks. Ray places them, and tries one again elsewhere if its node is lost."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import psutil

from bench.core.errors import BadInput
from bench.core.extras import require_extra
from bench.core.privacy import without_paths
from bench.running.executors import ray_node
from bench.running.jobs import Job, JobResult
from bench.running.worker.events import Event, Listener
from bench.running.workspace import Workspace, emptied

LOCAL = "local"
LOOPBACK = "127.0.0.1"
RETRIES = 3
MOST_TASKS = 128
POLL_SECONDS = 0.5
CONNECT_SECONDS = 10
OBJECT_STORE_BYTES = 2**30


class Noticeboard:
    """An actor on the driver's node, which holds the latest event of each job."""

    def __init__(self) -> None:
        self._events: dict[str, Event] = {}

    def post(self, key: str, event: Event) -> None:
        self._events[key] = event

    def take(self, key: str) -> Event | None:
        return self._events.pop(key, None)


def run_task(parcel: ray_node.Parcel, patience: float, board: Any) -> tuple[JobResult, ray_node.Files]:
    # Ray counts logical processors, and a local run takes a thread for each physical core.
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        os.environ["OMP_NUM_THREADS"] = str(min(int(threads), psutil.cpu_count(logical=False) or 1))
    key = parcel.job.evaluation_key
    return ray_node.run_parcel(parcel, patience, lambda event: event and board.post.remote(key, event))


class Cluster:
    slots = MOST_TASKS

    def __init__(self, device: str, patience: float) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = [entry["Resources"] for entry in ray.nodes() if entry["Alive"]]
        self.device, resources = claim(nodes, device)
        self._patience = patience
        self._task = ray.remote(run_task).options(max_retries=RETRIES, **resources)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        actor: Any = ray.remote(Noticeboard)
        self._board = actor.options(
            num_cpus=0, scheduling_strategy=here, max_restarts=-1, max_task_retries=-1
        ).remote()

    def run(self, job: Job, workspace: Workspace, listen: Listener) -> JobResult:
        import ray

        listen(Event("waiting for a node"))
        task = self._task.remote(ray_node.pack(job, workspace), self._patience, self._board)
        try:
            while not ray.wait([task], timeout=POLL_SECONDS)[0]:
                listen(ray.get(self._board.take.remote(job.evaluation_key)))
            outcome, files = ray.get(task)
        except ray.exceptions.RayError as error:
            last_line = str(error).strip().splitlines()[-1]
            return JobResult(
                cause=without_paths(f"Ray gave the job up ({type(error).__name__}): {last_line}")
            )
        except BaseException:
            ray.cancel(task, force=True)
            raise
        emptied(workspace.tables)
        ray_node.write(workspace.folder, files)
        return outcome


def claim(nodes: list[dict[str, float]], device: str) -> tuple[str, dict[str, int]]:
    """The kind of device, and what each task asks for: a GPU with its share of cores, or a whole node."""
    with_gpus = [resources for resources in nodes if resources.get("GPU")]
    if device == "cuda" or (device == "auto" and with_gpus):
        if not with_gpus:
            raise BadInput("The Ray cluster has no GPU. Try --device cpu.")
        share = min(int(resources.get("CPU", 0) // resources["GPU"]) for resources in with_gpus)
        return "cuda", {"num_gpus": 1, "num_cpus": share}
    cores = [int(resources["CPU"]) for resources in nodes if resources.get("CPU")]
    if not cores:
        raise BadInput("The Ray cluster has no node with a CPU to give.")
    return "cpu", {"num_cpus": min(cores)}


@contextmanager
def connect(address: str, device: str, patience: float) -> Iterator[Cluster]:
    require_extra("ray", "--ray")
    if device not in ("auto", "cpu", "cuda"):
        raise BadInput("With --ray, --device is auto, cpu or cuda. Ray chooses each job's GPU.")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        if address != "auto":
            raise BadInput("This process is already connected to Ray. Give the address 'auto' to use that.")
        yield Cluster(device, patience)
        return
    on_loopback = address == LOCAL or _reachable_host(address) in (LOOPBACK, "localhost")
    with private_ray(on_loopback):
        import ray

        own: dict[str, Any] = {
            "include_dashboard": False,
            "object_store_memory": OBJECT_STORE_BYTES,
            "resources": {"TPU": 0},
        }
        handler = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(
                address, logging_level=logging.ERROR, log_to_driver=False, **(own if address == LOCAL else {})
            )
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray puts its own in place of the caller's.
            yield Cluster(device, patience)
        except (ConnectionError, ray.exceptions.RayError) as error:
            raise BadInput(f"The Ray cluster at '{address}' cannot be used: {error}") from None
        finally:
            ray.shutdown()


@contextmanager
def private_ray(on_loopback: bool) -> Iterator[None]:
    """While this holds, Ray reports nothing, and a node that it starts calls no outside address."""
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    if on_loopback:
        # Despite its name, this decides on any system between 127.0.0.1 and a probe for the outside address.
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with ExitStack() as patches:
        patches.enter_context(patch.dict(os.environ, variables))
        if on_loopback:
            patches.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        # With the dashboard and the statistics both off, this server still starts, and asks the cloud
        # providers' metadata addresses where it is. Tasks do not need it, and no option leaves it out.
        patches.enter_context(patch("ray._private.node.Node.start_api_server"))
        yield


def _reachable_host(address: str) -> str:
    """Ray would try a wrong address for minutes."""
    if address == "auto":
        return address
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"--ray takes local, auto or the head node's HOST:PORT, not '{address}'.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except OSError as error:
        raise BadInput(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
    return host
