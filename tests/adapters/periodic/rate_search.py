"""Tries each of the recipe's learning rates on validation strips from X-SDD. No test strip is scored.

`python -m tests.adapters.periodic.rate_search` renews the table.
"""

import csv
import tempfile
from pathlib import Path
from statistics import fmean

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from bench.adapters.periodic.adapter import StripClassifier
from bench.adapters.periodic.features import frozen_features
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.cards.suites import suite_card
from bench.core.folders import PACKAGE
from bench.core.sequences import CLASSES
from bench.datasets.strips.loading import load_strip_data
from bench.running.planning.settings import resolve
from bench.runtimes.machine import prepare_process

TABLE = PACKAGE.parent / "results" / "reference" / "periodic_learning_rates.csv"
SUITE, PROFILE = suite_card("periodic"), "quick"
VARIANTS = ("amplified", "aperiodic")
"""One for each test that a model trains for."""


def validated(model, rate, train, val):
    """Accuracy and cross-entropy, from the cached features of the frozen trunk."""
    prepare_process(0, "cpu")
    settings = resolve(model_card(model), SUITE, PROFILE, {"learning_rate": rate}).values
    adapter = StripClassifier(Setup(settings, CLASSES))
    with tempfile.TemporaryDirectory() as folder:
        adapter.fit(train, val, Training(Path(folder)))
    features, labels = (
        frozen_features(adapter.model.backbone, val, adapter.settings),
        torch.tensor(val.labels),
    )
    with torch.no_grad():
        logits = adapter.model.classify(features.vectors[features.rows.ravel()]).logits
    accuracy = ((logits >= 0) == labels).float().mean()
    return accuracy.item(), binary_cross_entropy_with_logits(logits, labels.float()).item()


def best_rates():
    """By model: the highest accuracy, and of equals the lowest loss."""
    lines = sorted(
        csv.DictReader(TABLE.read_text().splitlines()),
        key=lambda line: (float(line["validation_accuracy"]), -float(line["validation_loss"])),
    )
    return {line["model"]: float(line["learning_rate"]) for line in lines}


def main():
    data, lines = (
        load_strip_data("x_sdd", PROFILE),
        ["model,learning_rate,validation_accuracy,validation_loss"],
    )
    sets = [(data.train(variant), data.val(variant)) for variant in VARIANTS]
    for model in SUITE.models:
        for rate in SUITE.learning_rates(PROFILE):
            accuracy, loss = map(fmean, zip(*(validated(model, rate, *pair) for pair in sets), strict=True))
            lines.append(f"{model},{rate},{accuracy:.4f},{loss:.4f}")
            print(lines[-1], flush=True)
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
