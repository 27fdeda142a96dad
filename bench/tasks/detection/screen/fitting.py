"""From a trained detector and its data to a stored screen."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.adapters.protocol import Setup
from bench.core.detection import DetectionData
from bench.records.schema import Screening
from bench.runtimes.machine import prepare_process
from bench.tasks.detection.screen.calibration import Scored, measured, thresholds_for
from bench.tasks.detection.screen.detector import Rule, save_screen
from bench.tasks.detection.screen.kinds import kinds_in
from bench.tasks.detection.screen.layout import choose_layout
from bench.tasks.detection.screen.network import Scorer
from bench.tasks.detection.screen.suitability import check_screenable
from bench.tasks.detection.screen.training import SMOKE_STEPS, STEPS, train_network


def fit_screen(
    detector: Any,
    setup: Setup,
    data: DetectionData,
    profile: str,
    recall: float,
    folder: Path,
    report: Callable[[str, int, int], None],
) -> Screening:
    """Trains on the training split, sets thresholds on the validation split, and stores both in `folder`.

    Args:
        recall: The share of each kind's validation boxes that must pass.
        report: Takes the stage, how much of it is done, and how much there is.
    """
    check_screenable(data)  # The plan has seen only the first fold.
    start, kinds = time.monotonic(), kinds_in(data.train)
    prepare_process(setup.seed, setup.device)  # The detector may have had no need of PyTorch.
    steps = SMOKE_STEPS if profile == "smoke" else STEPS
    network = train_network(
        data.train, kinds, setup.seed, steps, lambda step: report("training the screen", step, steps)
    )
    scorer, validation = Scorer(network, kinds, setup.device, compiled=True), []
    for done, sample in enumerate(data.val):
        report("setting the screen's thresholds", done, len(data.val))
        validation.append(Scored(sample, scorer(sample.read())))
    report("trying the screen", 0, 0)
    rule = Rule(
        kinds=kinds,
        thresholds=thresholds_for(recall, kinds, validation),
        layout=choose_layout(detector, setup, kinds, data.val),
    )
    save_screen(network, rule, folder)
    return Screening(**measured(rule, validation, data.classes), train_seconds=time.monotonic() - start)
