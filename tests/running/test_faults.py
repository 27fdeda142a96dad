"""Each fault is caused for real, in a real worker."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bench.running.executors.devices import Device
from bench.running.executors.local import ThisMachine
from bench.running.executors.ray_node import pack, run_parcel
from bench.running.planning.plan import RunRequest, plan
from bench.running.sweep import Sweep
from bench.running.workspace import Workspace
from tests.support.project import alive, result_of, until

CAUSES = {
    "raise": "KeyError: 'missing'",
    "segfault": "crashed: Segmentation fault",
    "exit": "exited with code 3",
    "killed": "running out of memory",
    "nan": "a score that is not finite",
    **({"memory": "Out of memory"} if sys.platform == "linux" else {}),
}


def test_each_failure_becomes_a_record_and_the_sweep_goes_on(project):
    for fault in CAUSES:
        project.add_model(fault, fault=fault)
    project.add_model("diverging", rate=1e200)

    shown = project.run("--models", ",".join([*CAUSES, "diverging", "toy"]))

    records = {record.model: record for record in project.records()}
    assert shown.exit_code == 1
    assert records.pop("toy").status == "ok"
    for model, cause in (CAUSES | {"diverging": "diverged"}).items():
        assert records[model].status == "failed"
        assert cause in records[model].failure.cause
        assert cause in shown.stderr
        assert "talks a lot" in records[model].failure.log
        assert str(project.folder.parent) not in records[model].model_dump_json()
        assert sys.prefix not in records[model].model_dump_json()
    assert "in fit" in records["segfault"].failure.log


def test_a_failed_job_is_tried_again_from_where_it_got_to(project):
    project.add_model("crash", fault="segfault")
    project.add_model("late", fault="nan")
    project.run("--models", "crash,late,toy")
    project.lift("segfault")
    project.lift("nan")

    assert project.run("--models", "crash,late,toy").exit_code == 0

    straight, *mended = project.runs()
    assert project.fits() == [0, 0, 0, 4]
    assert [result_of(run) for run in mended] == [result_of(straight)] * 2


@pytest.mark.parametrize(("fault", "step_seconds"), [("deadlock", 0), ("spin", 0.06)])
def test_a_worker_that_hangs_is_ended_and_its_stack_logged(project, fault, step_seconds):
    project.add_model("toy", fault=fault, step_seconds=step_seconds)

    assert project.run("--patience", "1").exit_code == 1

    failure = project.records()[0].failure
    assert "hung while training" in failure.cause
    assert "in fit" in failure.log
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(project.notes()[0]["pid"])
        until(lambda: not alive(worker), seconds=10)


def test_a_busy_worker_that_reports_nothing_is_left_alone(project):
    assert project.run("--patience", "1", "--set", "silent_seconds=1.8").exit_code == 0


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_no_orphan_and_no_half_record(project, number, code):
    project.add_model("toy", fault="hold")
    command = project.start()
    until(lambda: project.notes("holding"))
    descendants = psutil.Process(command.pid).children(recursive=True)

    command.send_signal(number)

    assert "Traceback" not in command.communicate()[1]
    assert command.returncode == code
    assert len(descendants) == 3
    until(lambda: not any(map(alive, descendants)), seconds=10)
    assert project.runs() == []
    project.lift("hold")
    assert project.run().exit_code == 0
    assert project.fits() == [0, 4]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_worker_that_finds_the_disk_full_stops_the_sweep(project):
    project.add_model("large", fault="full")

    shown = project.run("--models", "toy,large", "--seeds", "0,1")

    assert shown.exit_code == 2
    assert "The disk is full" in shown.stderr
    assert [(record.model, record.status) for record in project.records()] == [("toy", "ok")]


def test_a_disk_that_is_really_full_harms_no_earlier_result(project):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    (project.folder / "small").mkdir()
    mount = "mount -t tmpfs -o size=2m none small"
    if not shutil.which("unshare") or subprocess.run([*private, mount], capture_output=True).returncode:
        pytest.skip("needs a private mount namespace, for a small file system")
    script = f"""
        {mount}
        "$@" --out small
        cp -r small before
        cat /dev/zero > small/filler || true
        "$@" --out small --seeds 0,1 2> message || echo $? > code
        diff -r before/spots small/spots
        rm small/filler
        "$@" --out small --seeds 0,1
        cp -r small after
    """

    subprocess.run([*private, script, "sh", sys.executable, "-m", "bench", *project.arguments()], check=True)

    assert Path("code").read_text() == "2\n"
    assert Path("message").read_text().splitlines()[-1].startswith("Error: The disk is full.")
    assert [record.status for record in project.records(Path("after"))] == ["ok", "ok"]


def test_data_that_changes_during_a_sweep_fails_the_job(project):
    jobs = plan(RunRequest("spots.toml", data="squares"), "cpu")
    (project.folder / "squares/labels/test/test0.txt").write_text("0 .5 .5 .2 .2")

    (run,) = Sweep(jobs, project.results, ThisMachine([Device("cpu", ())], 60), Silent()).run()

    assert "is not what it was" in run.record.failure.cause


def test_source_that_changes_during_a_sweep_is_recorded_as_it_ran(project):
    jobs = plan(RunRequest("spots.toml", data="squares"), "cpu")
    source = project.folder / "adapters/toy.py"
    source.write_text(source.read_text().replace("250.0", "240.0"))

    (run,) = Sweep(jobs, project.results, ThisMachine([Device("cpu", ())], 60), Silent()).run()

    assert run.record.recipe != jobs[0].recipe.hash
    assert "skip: finished" in project.run("--dry-run").stdout


def test_a_node_with_another_revision_says_so(project):
    (job,) = plan(RunRequest("spots.toml", data="squares"), "cpu")
    job.recipe.revision += 1

    outcome, files = run_parcel(pack(job, Workspace(project.results)), 60, lambda event: None)

    assert "Its toy is not the driver's: it has another revision." in outcome.cause
    assert not files


def test_two_commands_share_a_folder_and_take_turns_on_a_device(project):
    commands = [project.start("--seeds", "0-2", "--set", "step_seconds=0.03") for _ in range(2)]

    assert [command.wait() for command in commands] == [0, 0]
    assert sorted(record.seed for record in project.records()) == [0, 1, 2]
    assert [note["what"] for note in project.notes()] == ["fit from 0", "fitted"] * 3


def test_folders_merge_by_copying(project):
    project.run()
    project.run("--seeds", "0,1", "--out", "other")

    shutil.copytree("other", project.results, dirs_exist_ok=True)

    assert sorted(record.seed for record in project.records()) == [0, 0, 1]
    assert project.run("--seeds", "0,1").exit_code == 0
    assert len(project.fits()) == 3


class Silent:
    def planned(self, costs): ...

    def progress(self, job, event): ...

    def finished(self, job, run, skipped): ...


def test_several_devices_take_a_job_each(project):
    """The processor plays both GPUs. No job can end until two are running."""
    project.add_model("toy", fault="wait")
    devices = [Device("cpu", (f"gpu{number}",), {"CUDA_VISIBLE_DEVICES": number}) for number in "01"]
    jobs = plan(RunRequest("spots.toml", seeds=[0, 1, 2], data="squares"), "cpu")

    with ThreadPoolExecutor() as pool:
        runs = pool.submit(Sweep(jobs, project.results, ThisMachine(devices, 60), Silent()).run)
        try:
            until(lambda: len(project.notes("waiting")) == 2)
            assert len(project.fits()) == 2
        finally:
            project.lift("wait")

    assert {note["gpu"] for note in project.notes("waiting")} == {"0", "1"}
    assert [(run.record.seed, run.record.status) for run in runs.result()] == [
        (0, "ok"),
        (1, "ok"),
        (2, "ok"),
    ]
