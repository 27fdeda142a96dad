"""A task that the project has never heard of: is a frame bright? All of it is in this file."""

import shutil
import sys
from typing import NamedTuple

import numpy as np

from bench.records.schema import DataSummary, Protocol
from bench.running.benchmark import Benchmark
from bench.scoring.bootstrap import bootstrap_mean
from bench.tasks.registry import Task
from tests.support.coco_files import bench, bench_json


class Frame(NamedTuple):
    level: int

    def read(self):
        return np.full((8, 8, 1), self.level, np.uint8)


class Frames(Benchmark):
    def __init__(self, request):
        self.train = [Frame(level) for level in range(0, 256, 5)]
        self.evaluations = {
            "val": self.train,
            "test": [Frame(level) for level in range(256)],
            "dimmed": [Frame(level) for level in range(100)],
        }
        self.summary = DataSummary(name="frames", simulated=True)
        self.protocol = Protocol(data="frames", split="", classes=["dark", "bright"], scoring={})
        self.training_data = "frames"

    def fit(self, adapter, training):
        adapter.fit(self.train)

    def check(self, output):
        return bool(output)

    def right(self, samples, outputs):
        return np.equal(outputs, [frame.level >= 128 for frame in samples])

    def headline(self, samples, outputs):
        return self.right(samples, outputs).mean()

    def score(self, evaluation, outputs, table):
        right = self.right(self.evaluations[evaluation], outputs)
        np.savez(table, right=right)
        return {"agreement": right.mean()}


def bootstrap(table, metric):
    right = np.load(table)["right"]
    return {None: bootstrap_mean(right, np.arange(len(right)))}


class Brightness(Task):
    headline = "agreement"
    benchmark = "brightness:Frames"
    bootstrap = "brightness:bootstrap"


TASK = Brightness()


class Cut:
    def __init__(self, setup):
        self.quantile = setup.settings["quantile"]

    def fit(self, train):
        self.cut = np.quantile([frame.level for frame in train], self.quantile)

    def predict(self, image):
        return image.mean() > self.cut

    def save(self, folder):
        np.save(folder / "cut.npy", self.cut)

    def load(self, folder):
        self.cut = np.load(folder / "cut.npy")


def test_it_runs_ranks_reports_and_gates(project, tmp_path):
    site = tmp_path / "site"
    (site / "brightness-1.dist-info").mkdir(parents=True)
    (site / "brightness-1.dist-info/METADATA").write_text("Name: brightness\nVersion: 1\n")
    (site / "brightness-1.dist-info/entry_points.txt").write_text(
        "[steel_bench.tasks]\nbrightness = brightness:TASK\n"
    )
    shutil.copy(__file__, site / "brightness.py")
    sys.path.append(str(site))
    for name, quantile in (("median", 0.5), ("low", 0.2)):
        card = f'title = "{name}"\ntask = "brightness"\nadapter = "brightness:Cut"\n'
        card += f"settings.quantile = {quantile}\n"
        (project.folder / f"adapters/{name}.toml").write_text(card)
    (project.folder / "light.toml").write_text(
        'title = "Light"\ntask = "brightness"\nmodels = ["low", "median"]\n'
    )

    ran = bench("run", "--suite", "light.toml", "--seeds", "0,1", "--out", "baseline")
    assert "agreement (%)" in ran.stdout
    rows = bench_json("report", "--results", "baseline", "--html")
    assert [(row["model"], row["rank"], row["agreement"]) for row in rows] == [
        ("median", 1, 1),
        ("low", 2, 180 / 256),
    ]
    assert "median does best" in (project.folder / "baseline/report.html").read_text("utf-8")
    assert (
        bench_json("compare", "median", "low", "--suite", "light", "--results", "baseline")["verdict"]
        == "better"
    )
    low = project.records(project.folder / "baseline")[0]
    assert low.evaluations["dimmed"].metrics == {"agreement": 0.52}

    assert bench("gate", "--baseline", "baseline", "--results", "baseline", "--floor", 60).exit_code == 0
    bench("run", "--suite", "light.toml", "--models", "median", "--set", "quantile=0.3")
    assert bench("gate", "--baseline", "baseline", "--models", "median").exit_code == 1
    assert "has no `predict`" in bench("predict", "results", "squares/images/val").stderr
