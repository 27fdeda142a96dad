"""Each built-in model's first losses. `python -m tests.adapters.first_losses` renews first_losses.json."""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from bench.adapters.protocol import Setup, Training
from bench.cards.models import BUILT_IN, find_models
from bench.core.sequences import CLASSES, TILES, Strips
from bench.running.planning.imports import import_class
from bench.tasks.anomaly.trial import AnomalyTrial
from tests.support.spots import spots
from tests.support.strips import classifier_settings

FILE = Path(__file__).with_suffix(".json")
# What anomalib's models learn is anomalib's to hold.
CARDS = {
    name: card
    for name, card in sorted(find_models().cards.items())
    if card.origin == BUILT_IN and "anomalib" not in card.adapter
}
# More steps would magnify the rounding, which differs between processors.
LOOP = {"steps": 3, "batch_size": 4, "warmup_steps": 0, "precision": "fp32"}
# AdamW takes a full step on a gradient that is only rounding, which moves a YOLO's third loss by 20%.
DETECTORS = {"optimizer": "sgd", "learning_rate": 0.002, "clip_norm": 1}
# No scale_jitter: builds of OpenCV round interpolated pixels differently.
DETECTORS |= {"mosaic": 0.5, "light_jitter": 0.2}
TOLERANCE = {"rtol": 1e-3, "atol": 1e-5}


def measure(card, folder):
    if card.task == "anomaly":
        return _summary(card, *_first_scores(card, folder))
    strips, losses, threads = card.task == "sequence", [], torch.get_num_threads()
    own = classifier_settings(card.name, "smoke") if strips else card.settings_for("smoke", "custom")
    settings = own | LOOP | ({} if strips else DETECTORS)
    classes, data = (CLASSES, _strips()) if strips else (("a", "b"), spots(folder, 6))
    adapter = import_class(card.adapter, card.folder)(Setup(settings, classes))
    torch.set_num_threads(1)  # Batch normalisation's sums depend on how they are shared out.
    try:
        adapter.fit(data, data, Training(folder, lambda step, steps, means: losses.extend(means.values())))
    finally:
        torch.set_num_threads(threads)
    return _summary(card, settings, losses)


def _first_scores(card, folder):
    """PatchCore has no loss, so its scores stand in. It keeps every patch: rounding could sway a coreset."""
    settings = card.settings_for("smoke", "anomaly") | {"weights": "random", "coreset": 1}
    torch.manual_seed(0)
    trial, adapter = (
        AnomalyTrial.make(folder, None),
        import_class(card.adapter, card.folder)(Setup(settings, ())),
    )
    adapter.fit(trial.good[:2], [], Training(folder))
    return settings, [adapter.predict(image).score for image in trial.images()[-2:]]


def _summary(card, settings, losses):
    return {
        "revision": card.revision,
        "settings": hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8],
        "losses": [float(f"{loss:.6g}") for loss in losses],
    }


def _strips():
    """Noise, in which every other strip has a brighter patch on each second tile."""
    labels = np.arange(8) % 2 == 1
    marks = labels[:, None] & (np.arange(TILES) % 2 == 0)
    pool = np.random.default_rng(0).integers(100, 140, (marks.size, 32, 32), np.uint8)
    pool[marks.ravel(), 12:20, 12:20] += 60
    return Strips(pool, np.arange(marks.size).reshape(marks.shape), labels, np.arange(8).astype(str), marks)


def agree(one, other):
    return len(one["losses"]) == len(other["losses"]) and np.allclose(
        one["losses"], other["losses"], **TOLERANCE
    )


def declared(measured):
    """What a run's training key sees."""
    return measured["revision"], measured["settings"]


def renew():
    held = json.loads(FILE.read_text())
    lines = []
    for name, card in CARDS.items():
        with tempfile.TemporaryDirectory() as folder:
            now = measure(card, Path(folder))
        before = held.get(name)
        if before and declared(before) == declared(now):
            if not agree(before, now):
                sys.exit(f"{name} trains otherwise than before. First raise `revision` in its card.")
            now = before
        lines.append(f'  "{name}": {json.dumps(now)}')
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    renew()
