"""A detector without torch that learns a brightness threshold, and suffers any fault that it is asked to.

Tests copy it into a project's `adapters`. It notes what it does in the folder `$TOY_NOTES`, and a fault
happens only while a file named after it is in that folder, so that a test can lift the fault.
"""

import ctypes
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from bench.adapters.protocol import Description
from bench.core.detection import Detections

NOTES = Path(os.environ["TOY_NOTES"])


def note(what):
    with (NOTES / "notes.jsonl").open("a") as file:
        entry = {
            "what": what,
            "file": __file__,
            "pid": os.getpid(),
            "gpu": os.getenv("CUDA_VISIBLE_DEVICES"),
        }
        file.write(json.dumps(entry) + "\n")


def exhaust_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    np.ones(2**32, np.uint8)


def hold_with_child():
    """Stays in native code with the interpreter locked, beside a process of its own, as a loader would."""
    subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
    note("holding")
    ctypes.PyDLL(None).sleep(120)


def wait_until_lifted():
    note("waiting")
    while (NOTES / "wait").exists():
        time.sleep(0.02)


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


FAULTS = {
    "raise": lambda: {}["missing"],
    "segfault": lambda: ctypes.string_at(0),
    "exit": lambda: os._exit(3),
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "memory": exhaust_memory,
    "deadlock": lambda: time.sleep(120),
    "spin": lambda: spin(120),
    "hold": hold_with_child,
    "wait": wait_until_lifted,
}


class Toy:
    def __init__(self, setup):
        self.settings, self.seed = setup.settings, setup.seed
        self.threshold = 250.0

    def suffers(self, fault):
        return self.settings["fault"] == fault and (NOTES / fault).exists()

    def fit(self, train, val, training):
        checkpoint, steps = training.folder / "state.json", self.settings["steps"]
        start, self.threshold = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, 250.0)
        note(f"fit from {start}")
        print("A framework talks a lot, from", __file__)
        spin(self.settings["silent_seconds"])
        training.report(start, steps, {})
        for step in range(start + 1, steps + 1):
            if step == self.settings["fault_step"]:
                for fault in filter(self.suffers, FAULTS):
                    FAULTS[fault]()
            image = train[np.random.default_rng([self.seed, step]).integers(len(train))].read()
            error = (float(image.max()) + float(image.mean())) / 2 - self.threshold
            self.threshold += self.settings["rate"] * error
            time.sleep(self.settings["step_seconds"])
            training.report(step, steps, {"square": error * error})
            if step % 4 == 0:
                training.validate(step, steps, self.predict)
                checkpoint.with_suffix(".draft").write_text(json.dumps([step, self.threshold]))
                checkpoint.with_suffix(".draft").replace(checkpoint)
        note("fitted")

    def predict(self, image):
        if self.suffers("nan"):
            return Detections(np.array([[0, 0, 5, 5]]), np.array([np.nan]), np.array([0]))
        rows, columns = np.nonzero(image[..., 0] > self.threshold)
        if not len(rows):
            return Detections.none()
        box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        score = (float(image.max()) - self.threshold) / 255
        return Detections(np.array([box]), np.array([score]), np.array([0]))

    def save(self, folder):
        path = Path("/dev/full") if self.suffers("full") else folder / "threshold.json"
        path.write_text(json.dumps(self.threshold))

    def load(self, folder):
        self.threshold = json.loads((folder / "threshold.json").read_text())

    def describe(self):
        return Description("none", parameters=1, details={"torch": "torch" in sys.modules, "file": __file__})
