"""Does a threshold from `bench line` hold on fresh strip as often as its interval says?

    python -m tests.predicting.line_trials RUN [--trials 20] [--km 5.9]

Cached scores stand in for the model: the false alarms on sound steel in a run's validation and test tables.
Those are far too few for kilometres, so each coil's highest scores are continued as an exponential tail in
log-odds (peaks over threshold). A new coil takes the rate, the classes and the tail of one cached coil, so
alarms cluster by coil as they do in the run.
"""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from scipy.special import expit, logit

from bench.datasets.strip_sim.clean import FRAMES_IN_A_COIL
from bench.records.store import find_run
from bench.scoring.alarm_budget import Strip, calibrate, length_needed, setting_part, within
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.operating import false_positives
from bench.scoring.table import MatchTable
from bench.tasks.detection.operating_point import validation_point

PEAKS_IN_A_COIL = 15
FRESH_KM = 500


class Tail(NamedTuple):
    per_frame: float
    floor: float
    mean_excess: float
    labels: np.ndarray


class CachedScores:
    def __init__(self, run):
        self.start, self.tails = validation_point(run).by_label, []
        self.start_odds = logit(self.start.astype(float))
        for table in map(MatchTable.load, (run.table("val"), run.table())):
            self.frame_km = false_positives(table, run.record.dataset.mm_per_pixel).lengths[0]
            diagnosis, found = Diagnosis(table, 0), table.detections
            rows = diagnosis.false_alarms[diagnosis.alarm_kinds() == "background"]
            margins = logit(found.score.astype(float)) - self.start_odds[found.label]
            for coil in np.unique(table.images.coil):
                own = rows[table.images.coil[found.image[rows]] == coil]
                *peaks, next_one = own[np.argsort(-margins[own])][: PEAKS_IN_A_COIL + 1]
                floor, per_frame = margins[next_one], len(peaks) / (table.images.coil == coil).sum()
                self.tails.append(Tail(per_frame, floor, margins[peaks].mean() - floor, found.label[peaks]))

    def strip(self, rng, km):
        coils, boxes = 2 * int(np.ceil(km / self.frame_km / FRAMES_IN_A_COIL / 2)), []
        kinds = rng.integers(len(self.tails), size=coils)
        for kind, tail in enumerate(self.tails):
            frames = np.flatnonzero(np.repeat(kinds == kind, FRAMES_IN_A_COIL))
            frame = np.repeat(frames, rng.poisson(tail.per_frame, len(frames)))
            label = rng.choice(tail.labels, len(frame))
            odds = self.start_odds[label] + tail.floor + rng.exponential(tail.mean_excess, len(frame))
            boxes.append((frame, label, expit(odds).astype(np.float32)))
        coil = np.repeat(np.arange(coils), FRAMES_IN_A_COIL)
        return Strip(np.full(len(coil), self.frame_km), coil, *map(np.concatenate, zip(*boxes, strict=True)))


def main(
    run: Path, trials: int = 20, budget: float = 3, km: Annotated[float | None, typer.Option("--km")] = None
):
    cached, rng, rows = CachedScores(find_run(run)), np.random.default_rng(0), []
    km = km or length_needed(budget)
    for _ in range(trials):
        strip, fresh = cached.strip(rng, km), cached.strip(rng, FRESH_KM)
        sets = setting_part(strip)
        check = strip.part(~sets)
        thresholds, enough, _ = calibrate(cached.start, strip.part(sets), check.length, budget)
        rate = check.rate(check.alarms(thresholds))
        rows.append((*rate, fresh.alarms(thresholds).sum() / fresh.length, within(rate, budget, enough)))
    _, low, high, fresh = np.array([row[:4] for row in rows]).T
    yes, no = (np.array([row[4] is verdict for row in rows]) for verdict in (True, False))
    print(f"{trials} trials of {km:g} km from {len(cached.tails)} cached coils, for {budget:g} alarms per km")
    print(f"Verdicts: {yes.sum()} yes, {no.sum()} no, {(~yes & ~no).sum()} cannot show")
    print(f"On {FRESH_KM} fresh km: median {np.median(fresh):.2f} per km, at most {fresh.max():.2f}")
    print(f"Inside the 95% interval: {((low <= fresh) & (fresh <= high)).sum()}")
    print(f"At or below its upper end (97.5% promised): {(fresh <= high).sum()}")
    print(f"Within the budget: {(fresh <= budget).sum()}; after a yes: {(fresh[yes] <= budget).sum()}")


if __name__ == "__main__":
    typer.run(main)
