"""A user's working directory, with a small data set and torch-free models, for tests of whole runs."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image
import psutil
from typer.testing import CliRunner

from bench.cli import app
from bench.core.folders import PACKAGE
from bench.records.store import read_runs

SIDE = 64
SETTINGS = {"steps": 12, "rate": 0.2, "step_seconds": 0, "silent_seconds": 0, "fault": "", "fault_step": 7}


def write_squares(folder):
    """Bright squares on noise, as YOLO files with their own split."""
    rng = np.random.default_rng(0)
    for split, count in (("train", 12), ("val", 4), ("test", 10)):
        (folder / "images" / split).mkdir(parents=True)
        (folder / "labels" / split).mkdir(parents=True)
        for number in range(count):
            image = rng.integers(40, 80, (SIDE, SIDE), np.uint8)
            left, top, size = *rng.integers(2, 36, 2), rng.integers(12, 26)
            image[top : top + size, left : left + size] += np.uint8(rng.integers(50, 170))
            PIL.Image.fromarray(image).save(folder / "images" / split / f"{split}{number}.png")
            box = np.array([left + size / 2, top + size / 2, size, size]) / SIDE
            (folder / "labels" / split / f"{split}{number}.txt").write_text(f"0 {' '.join(map(str, box))}\n")
    (folder / "classes.txt").write_text("spot\n")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Project:
    def __init__(self, folder, monkeypatch):
        self.folder = folder / "project"
        self.notes_folder = folder / "notes"
        self.results = self.folder / "results"
        self.started = []
        self.notes_folder.mkdir()
        (self.folder / "adapters").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("toy_adapter.py"), self.folder / "adapters" / "toy.py")
        write_squares(self.folder / "squares")
        (self.folder / "spots.toml").write_text('title = "Spots"\nmodels = ["toy"]\n')
        self.add_model("toy")
        monkeypatch.chdir(self.folder)
        monkeypatch.setattr(sys, "path", sys.path[:])
        monkeypatch.setenv("TOY_NOTES", str(self.notes_folder))
        monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent), prepend=os.pathsep)

    def add_model(self, name, **settings):
        lines = [f"{key} = {json.dumps(value)}" for key, value in (SETTINGS | settings).items()]
        text = "\n".join([f'title = "{name}"', 'adapter = "toy.py:Toy"', "[settings]", *lines, ""])
        (self.folder / "adapters" / f"{name}.toml").write_text(text)
        if fault := settings.get("fault"):
            (self.notes_folder / fault).touch()

    def lift(self, fault):
        (self.notes_folder / fault).unlink()

    def arguments(self, *more):
        return ["run", "--suite", "spots.toml", "--data", "squares", "--device", "cpu", *more]

    def run(self, *more):
        return CliRunner().invoke(app, self.arguments(*more), catch_exceptions=False)

    def start(self, *more):
        """The command as a process of its own, which the test can signal."""
        command = [sys.executable, "-m", "bench", *self.arguments(*more)]
        self.started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return self.started[-1]

    def close(self):
        (self.notes_folder / "wait").unlink(missing_ok=True)
        for process in self.started:
            process.kill()
            process.communicate()

    def runs(self, results=None):
        runs, damaged = read_runs(results or self.results)
        assert not damaged
        return runs

    def records(self, results=None):
        return [run.record for run in self.runs(results)]

    def notes(self, prefix=""):
        path = self.notes_folder / "notes.jsonl"
        entries = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
        return [entry for entry in entries if entry["what"].startswith(prefix)]

    def fits(self):
        """The step that each call of `fit` began at."""
        return [int(entry["what"].split()[-1]) for entry in self.notes("fit from")]


def result_of(run):
    """All that must repeat."""
    return run.record.metrics, run.record.losses, (run.folder / "predictions.json").read_text()
