"""Tries each of the recipe's learning rates on NEU-DET's validation split. The test split is never read.

`python -m tests.adapters.rate_search [--steps N] [MODEL ...]` renews those models' lines of the table.
"""

import argparse
import csv
import tempfile
from functools import partial
from pathlib import Path

from bench.adapters.protocol import Training
from bench.cards.models import model_card
from bench.cards.suites import suite_card
from bench.core.folders import PACKAGE
from bench.running.benchmark import DataRequest, load_benchmark
from bench.running.planning.imports import import_class
from bench.running.planning.settings import resolve
from bench.runtimes.machine import prepare_process
from bench.training.loop import Diverged

TABLE = PACKAGE.parent / "results" / "reference" / "learning_rates.csv"
COLUMNS = ("model", "learning_rate", "steps", "validation_map50")
SUITE, PROFILE = suite_card("neu_det"), "quick"


def read_table():
    return list(csv.DictReader(TABLE.read_text().splitlines())) if TABLE.is_file() else []


def try_rate(benchmark, card, overrides):
    values = resolve(card, SUITE, PROFILE, overrides, partial(benchmark.resolve, profile=PROFILE)).values
    adapter_class = import_class(card.adapter, card.folder)
    prepare_process(0, "cpu")
    adapter, validation = adapter_class(benchmark.setup(values, 0, "cpu")), benchmark.evaluations["val"]
    try:
        with tempfile.TemporaryDirectory() as folder:
            benchmark.fit(adapter, Training(Path(folder), lambda *progress: None))
        score = benchmark.headline(validation, [adapter.predict(sample.read()) for sample in validation])
    except Diverged:
        score = 0
    return dict(
        zip(COLUMNS, (card.name, values["learning_rate"], values["steps"], f"{score:.4f}"), strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=SUITE.models)
    parser.add_argument("--steps", type=int, default=SUITE.settings_for(PROFILE)["steps"])
    options = parser.parse_args()
    benchmark = load_benchmark(DataRequest(SUITE, None, PROFILE))
    for name in options.models:
        lines = [
            try_rate(benchmark, model_card(name), {"learning_rate": rate, "steps": options.steps})
            for rate in SUITE.learning_rates(PROFILE)
        ]
        print(*lines, sep="\n", flush=True)
        lines += [line for line in read_table() if line["model"] != name]
        with TABLE.open("w") as file:
            writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(sorted(lines, key=lambda line: line["model"]))


if __name__ == "__main__":
    main()
