"""From watched strip to thresholds, intervals and a verdict."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from bench.core.errors import BadInput
from bench.periods.detections import Scale
from bench.predicting.inputs import find_images
from bench.predicting.line import MOST_KM, LineQuestion
from bench.predicting.model import Loaded
from bench.records.store import OPERATING_POINT, Run
from bench.runtimes.machine import hardware
from bench.scoring.alarm_budget import (
    Estimate,
    Floats,
    Mask,
    calibrate,
    length_needed,
    loosest,
    setting_part,
    within,
)
from bench.scoring.matching import Predictions
from bench.scoring.operating import alarms_in, recall
from bench.scoring.table import MatchTable
from bench.tasks.detection.line.watching import Watched, watch_files, watch_simulator
from bench.tasks.detection.operating_point import (
    LineResult,
    is_writable,
    run_id,
    store_line,
    stored_line,
    validation_point,
)
from bench.tasks.detection.predict.coils import CoilFrames
from bench.tasks.detection.predict.model import DetectorModel

Tell = Callable[[str], None]
READ_ONLY = (
    "The run cannot be written to, so the thresholds are not stored. "
    f"To use them, save the output of --json as {OPERATING_POINT} in a copy of the run."
)


def answer(run: Run, load: Callable[[], Loaded], question: LineQuestion, tell: Tell) -> dict[str, Any]:
    """The JSON of `bench line`, which is also stored with the run where that is right."""
    watch = _watcher(run, question, tell)
    if question.save and not is_writable(run):
        raise BadInput(f"{run.folder} cannot be written to. Leave out --save, or give a copy of the run.")
    # Always from validation, so that the answer does not depend on earlier ones.
    model = DetectorModel(run, *load(), validation_point(run))
    model.check_frames = question.check_frames
    test, record = MatchTable.load(run.table()), run.record
    watched = watch(model)
    figures, holds, finds = _figures(model, watched, test, question)
    if not (question.clean or record.dataset.simulated):  # Simulated strip cannot judge real steel's model.
        holds, finds = None, finds or None
    checks = {"false_alarms": holds, "speed": watched.metres_per_second >= question.speed, "recall": finds}
    result = {
        "model": record.model,
        "run_id": run_id(run),
        "trained_on": record.dataset.name,
        "simulated": record.dataset.simulated or not question.clean,
        "simulated_strip": not question.clean,
        "simulated_training": record.dataset.simulated,
        "speed": question.speed,
        "budget_per_km": question.false_alarms_per_km,
        "least_recall": question.recall,
        "meets": False if False in checks.values() else None if None in checks.values() else True,
        "checks": checks,
        **figures,
        **_speed(model, watched, question.speed),
        **watched.notes,
        "notes": list(_notes(run, watched, question)),
    }
    if question.save is not False and (reason := _store(run, result, bool(question.save))):
        tell(reason)
        return result | {"stored": False}
    return result | {"stored": question.save is not False}


def _watcher(run: Run, question: LineQuestion, tell: Tell) -> Callable[[DetectorModel], Watched]:
    """Refuses what it can before the model loads."""
    data = run.record.dataset
    if question.clean:
        sources, scale = find_images([question.clean]), question.mm_per_pixel or data.mm_per_pixel
        if scale is None:
            raise BadInput(f"Kilometres need a scale, and {data.name} has none. Give --mm-per-pixel.")
        if not question.mm_per_pixel:
            tell(f"Taking the run's scale: {scale[0]:g} mm a pixel along the strip (--mm-per-pixel).")
        return lambda model: watch_files(model, sources, scale, question.one_coil, tell)
    needed = length_needed(question.false_alarms_per_km)
    if question.km is None and not data.simulated:
        raise BadInput(
            f"Give frames of your own sound strip with --clean DIR. This budget takes {needed:g} km."
        )
    if question.km is None and needed > MOST_KM:
        raise BadInput(f"This budget takes {needed:g} km, and the limit is {MOST_KM} simulated km.")
    if question.km is None:
        tell(f"Simulating {needed:g} km, the least that can show this budget (--km).")
    return lambda model: watch_simulator(model, question.km or needed)


def _figures(
    model: DetectorModel, watched: Watched, test: MatchTable, question: LineQuestion
) -> tuple[dict[str, Any], bool | None, bool | None]:
    """With whether the budget holds, and whether the recall is enough."""
    strip, budget = watched.strip, question.false_alarms_per_km
    sets = setting_part(strip)
    check = strip.part(~sets)
    thresholds, enough, needed = calibrate(model.by_label, strip.part(sets), check.length, budget)
    alarms, found = check.alarms(thresholds), alarms_in(test, thresholds)
    rate = check.rate(alarms)
    holds, finds = within(rate, budget, enough), _finds_enough(test, thresholds, question.recall)
    # The thresholds may be too cautious only for want of strip.
    at_best = _finds_enough(test, loosest(model.by_label, strip, budget), question.recall)
    too_cautious = finds is False and (holds is None or at_best is not False)
    by_label = np.bincount(check.label[alarms], minlength=len(model.classes)).tolist()
    marks = _roll_marks(test, model.run.record.dataset.mm_per_pixel or question.mm_per_pixel)
    rescored = _recalls(test, None if marks is None else found | marks) | _named(
        None if watched.in_series is None else check.rate(alarms | watched.in_series[~sets[strip.frame]]),
        "false_alarms_per_km",
    )
    return (
        {
            "km": strip.length,
            "km_checked": check.length,
            "km_needed": needed if holds is None or too_cautious else None,
            "enough_strip": enough,
            "frames": len(strip.lengths),
            "coils": len(np.unique(strip.coils)),
            "thresholds": _by_name(model.classes, thresholds),
            **_recalls(test, found),
            "false_alarms": sum(by_label),
            "false_alarms_by_class": dict(zip(model.classes, by_label, strict=True)),
            **rate.named("false_alarms_per_km"),
            "rescored": None if marks is None and watched.in_series is None else rescored,
        },
        holds,
        None if too_cautious else finds,
    )


def _by_name(classes: tuple[str, ...], thresholds: Floats) -> dict[str, float]:
    return dict(zip(classes, thresholds.tolist(), strict=True))


def _named(estimate: Estimate | None, key: str) -> dict[str, float | None]:
    return dict(estimate.named(key)) if estimate else dict.fromkeys((key, f"{key}_low", f"{key}_high"))


def _recalls(test: MatchTable, alarms: Mask | None) -> dict[str, Any]:
    def of(name: str | None) -> dict[str, float | None]:
        return _named(None if alarms is None else recall(test, alarms, name), "recall")

    return of(None) | {"recall_by_class": {name: of(name) for name in test.classes}}


def _roll_marks(test: MatchTable, scale: Scale | None) -> Mask | None:
    """The test's detections that `bench predict` would list for their period. None without coils."""
    images, found = test.images, test.detections
    if scale is None or (images.frame < 0).any() or (images.coil == "").any():
        return None
    boxes = Predictions(found.image, found.label, found.box, found.score)
    marks = np.zeros(len(found.score), bool)
    for name in np.unique(images.coil).tolist():
        rows = np.flatnonzero(images.coil == name)
        size = int(images.height[rows].max()), int(images.width[rows].max())
        marks |= CoilFrames(name, rows, images.frame[rows].astype(np.int64), size, scale).roll_marks(boxes)
    return marks


def _finds_enough(test: MatchTable, thresholds: Floats, least: float | None) -> bool | None:
    """None if the interval holds `least`. A model that finds nothing keeps any budget, and fails here."""
    if (found := recall(test, alarms_in(test, thresholds))) is None:
        return None
    if not found.value or found.high < (least or 0):
        return False
    return found.low >= (least or 0) or None


def _speed(model: DetectorModel, watched: Watched, speed: float) -> dict[str, Any]:
    """More cores or GPUs are taken to run more copies of the model, on frames in turn."""
    machine, load = hardware(model.device), speed / watched.metres_per_second
    on_gpu = machine["accelerator"] is not None
    return {
        "metres_per_second": watched.metres_per_second,
        "timed_frames": watched.timed_frames,
        "runtime": model.runtime,
        "hardware": machine,
        "cores_needed": None if on_gpu else math.ceil(load * machine["threads"]),
        "gpus_needed": math.ceil(load) if on_gpu else None,
    }


def _notes(run: Run, watched: Watched, question: LineQuestion) -> Iterator[str]:
    data = run.record.dataset
    if data.simulated:
        yield f"The model was trained on simulated data ({data.name}), and its recall is simulated too."
    if not question.clean and not data.simulated:
        yield f"Simulated strip says nothing of false alarms on steel like that of {data.name}. Give --clean."
    if run.record.screening:
        yield "The model is screened, so this speed is for clean strip. Frames full of defects take longer."
    if watched.notes.get("training_unknown"):
        yield f"{data.name} was not found here. Frames that the run was trained on give too few alarms."
    if question.mm_per_pixel and data.mm_per_pixel not in (None, question.mm_per_pixel):
        yield f"These frames have another scale than {data.name}, so its recall may not hold on them."
    if question.clean and len(np.unique(watched.strip.coils)) == 1:
        yield "All frames are taken for one coil's. Coils differ, so bring several, each in its own folder."


def _store(run: Run, result: dict[str, Any], forced: bool) -> str | None:
    """Returns the reason, if it does not."""
    if not forced:
        if result["simulated_strip"] and not run.record.dataset.simulated:
            return "The thresholds are not stored, since the strip is simulated and the run's data is real."
        with suppress(BadInput):  # A damaged file is no evidence.
            if (old := stored_line(run)) and old.evidence > LineResult(**result).evidence:
                return "The run keeps its thresholds, which rest on better evidence. --save replaces them."
    if is_writable(run):
        with suppress(OSError):  # Hours of watching are not lost to a full disk.
            store_line(run, result)
            return None
    return READ_ONLY
