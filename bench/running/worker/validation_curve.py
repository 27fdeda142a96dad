"""Scores a model on a few validation samples while it trains."""

import sys
import traceback
from collections.abc import Callable
from functools import cached_property

from bench.core.fitting import Predict
from bench.core.images import Image
from bench.records.schema import ValidationCurve
from bench.running.benchmark import Benchmark, CurveSamples
from bench.running.jobs import Job
from bench.running.worker.journal import Journal
from bench.runtimes import machine

TIME_SHARE = 0.04
"""A point is passed over while the curve has cost more than this share of the training so far."""
MOST_POINTS = 50


class CurveKeeper:
    """`heard` takes the step, the steps in all and a new score, or None as a sign of life."""

    def __init__(
        self,
        job: Job,
        benchmark: Benchmark,
        journal: Journal,
        heard: Callable[[int, int, float | None], None],
    ) -> None:
        self._job, self._benchmark, self._journal, self._heard = job, benchmark, journal, heard
        self._last_step = 0

    @cached_property
    def _chosen(self) -> CurveSamples:
        return self._benchmark.curve_samples(self._job.settings.values, self._job.profile)

    @cached_property
    def _images(self) -> list[Image]:
        return [sample.read() for sample in self._chosen.samples]

    def validate(self, step: int, steps: int, predict: Predict) -> None:
        """This is `Training.validate`."""
        journal = self._journal
        near = step - self._last_step < steps / MOST_POINTS
        if step < steps and (near or journal.paused_seconds > TIME_SHARE * journal.seconds):
            return
        self._last_step = step
        machine.synchronise(self._job.device)
        with journal.paused(), machine.random_state_kept(self._job.device):
            score = self._score(lambda: self._heard(step, steps, None), predict)
        if score is not None:
            journal.add(int(step), {}, score)
            self._heard(step, steps, score)

    def _score(self, alive: Callable[[], None], predict: Predict) -> float | None:
        outputs = []
        try:
            for image in self._images:
                outputs.append(self._benchmark.check(predict(image.copy())))
                alive()
        except Exception:  # A half-trained model may fail where the finished one does not.
            print(f"A point of the validation curve is left out.\n{traceback.format_exc()}", file=sys.stderr)
            return None
        return float(f"{self._benchmark.headline(self._chosen.samples, outputs):.6g}") if outputs else None

    def curve(self) -> ValidationCurve | None:
        if not (scores := self._journal.scores()):
            return None
        return ValidationCurve(step=list(scores), score=list(scores.values()), measured_on=self._chosen.name)
