"""Real Ray clusters, on 127.0.0.1 alone."""

import shutil
import signal
import socket
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from bench.running.executors.ray_cluster import LOOPBACK, private_ray
from tests.support.project import alive, result_of, until

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Ray keeps its cluster's token in the home folder."""
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def add_node(tmp_path, monkeypatch):
    """Each node has a cache and a data folder of its own, as separate machines would."""
    with private_ray(on_loopback=True):
        from ray.cluster_utils import Cluster

        cluster = Cluster()

        def add(name, data):
            with monkeypatch.context() as patch:
                patch.setenv("BENCH_CACHE", str(tmp_path / name))
                patch.setenv("BENCH_DATA", str(data))
                options = {"include_dashboard": False, "no_monitor": True, "object_store_memory": 80_000_000}
                return cluster, cluster.add_node(
                    num_cpus=1, resources={"TPU": 0}, node_ip_address=LOOPBACK, **options
                )

        try:
            yield add
        finally:
            cluster.shutdown()


def test_two_nodes_give_local_scores_also_when_one_is_lost(project, add_node, tmp_path, monkeypatch):
    (project.folder / "datasets").mkdir()
    (project.folder / "datasets/mill.toml").write_text('title = "Mill"')
    shutil.copytree("squares", tmp_path / "data/mill")
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "data"))
    project.add_model("toy", fault="wait")
    project.lift("wait")
    project.run("--data", "mill", "--seeds", "0-2", "--out", "local")
    add_node("head", tmp_path / "data")
    cluster, second = add_node("second", tmp_path / "data")
    project.add_model("toy", fault="wait")

    command = project.start("--data", "mill", "--seeds", "0-2", "--ray", cluster.address)
    until(lambda: len(project.notes("waiting")) == 2 or command.poll() is not None)
    assert command.poll() is None, command.communicate()[1]
    workers = [psutil.Process(note["pid"]) for note in project.notes("waiting")]
    cluster.remove_node(second, allow_graceful=False)
    until(lambda: sum(map(alive, workers)) == 1, seconds=30)
    project.lift("wait")

    assert command.wait(timeout=300) == 0, command.communicate()[1]
    remote = sorted(project.runs(), key=lambda run: run.record.seed)
    local = project.runs(project.folder / "local")
    assert list(map(result_of, remote)) == list(map(result_of, local))
    assert {run.record.recipe for run in remote} == {local[0].record.recipe}
    assert len(project.fits()) == 3 + 4
    assert all((run.folder / "model/threshold.json").exists() for run in remote)
    assert all(str(tmp_path / name) in str(project.notes("fit from")[3:]) for name in ("head", "second"))

    add_node("bare", tmp_path / "no data")
    project.add_model("toy", fault="wait")
    command = project.start("--data", "mill", "--seeds", "3,4", "--ray", cluster.address)
    (failed,) = until(lambda: [record for record in project.records() if record.failure])
    worker = psutil.Process(until(lambda: project.notes("waiting")[2:])[0]["pid"])
    command.send_signal(signal.SIGTERM)

    assert failed.failure.cause.startswith(f"On node {socket.gethostname()}:")
    assert "mill" in failed.failure.cause
    assert command.wait(timeout=60) == 143
    until(lambda: not alive(worker), seconds=30)


def test_a_local_cluster_stays_on_loopback_and_ends_with_the_command(project):
    project.run()
    project.add_model("other", fault="wait")
    command = project.start("--ray", "local", "--models", "toy,other", "--runtime", "torch")
    until(lambda: project.notes("waiting") or command.poll() is not None)
    assert command.poll() is None, command.communicate()[1]
    processes = psutil.Process(command.pid).children(recursive=True)
    words, peers = [], set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            words += process.cmdline()
            peers |= {connection.raddr.ip for connection in process.net_connections() if connection.raddr}
    project.lift("wait")

    assert command.wait(timeout=300) == 0
    assert {peer.removeprefix("::ffff:") for peer in peers} == {LOOPBACK}
    assert not any(word.endswith("dashboard.py") for word in words), (
        "it probes the clouds' metadata addresses"
    )
    assert project.fits() == [0, 0], "the first model's weights travel to the node"
    first, *others = project.runs()
    assert list(map(result_of, others)) == [result_of(first)] * 2
    until(lambda: not any(map(alive, processes)), seconds=30)


def test_an_address_where_nothing_listens_is_refused_at_once(project):
    with socket.socket() as reserved:
        reserved.bind((LOOPBACK, 0))
        shown = project.run("--ray", f"{LOOPBACK}:{reserved.getsockname()[1]}")

    assert shown.exit_code == 2
    assert "No Ray cluster answers" in shown.stderr
