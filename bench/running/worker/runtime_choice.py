"""Gives the choice of a runtime what it needs of a job."""

from dataclasses import replace
from time import process_time
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.core.hashing import hash_value
from bench.core.images import Image
from bench.records import schema
from bench.running.benchmark import Benchmark
from bench.running.jobs import Job
from bench.running.timing import Predictor

if TYPE_CHECKING:
    from bench.runtimes.choice import ValidationPass


def put_on_runtime(
    job: Job, benchmark: Benchmark, adapter: Any, predictor: Predictor
) -> tuple[schema.Runtime, list[Any]]:
    """The runtime, with its outputs on the validation split if the choice needed them."""
    if not getattr(adapter, "networks", None):
        # `--runtime` applies to a whole sweep. A model that cannot follow it runs as it is, and says so.
        return schema.Runtime(name="adapter", precision="native", requested=job.runtime), []
    from bench.runtimes.choice import Validation, choose_runtime

    validation = Validation(
        run=lambda runtime: validation_pass(benchmark, predictor, runtime),
        examples=lambda: benchmark.calibration_images(job.settings.values),
        focus=job.suite.focus_among(job.protocol.classes),
        work=hash_value([job.card.name, job.recipe.hash, job.settings.recorded, job.protocol.hash]),
    )
    return choose_runtime(adapter, job.runtime, job.device, validation)


def validation_pass(benchmark: Benchmark, predictor: Predictor, runtime: str) -> ValidationPass:
    from bench.runtimes.choice import ValidationPass

    samples, seconds = benchmark.evaluations[schema.VALIDATION], []
    if not samples:
        return ValidationPass([], 0.0, {}, 0.0)

    def predict(image: Image) -> Any:
        start = process_time()
        output = predictor.predict(image)
        seconds.append(process_time() - start)
        return output

    outputs = replace(predictor, predict=predict).untimed(samples, f"checking {runtime}")
    # The slowest calls are those that compiled a network.
    usual = np.sort(seconds)[: max(1, int(0.8 * len(seconds)))]
    headline, scores = benchmark.headline(samples, outputs), benchmark.validation_scores(outputs)
    return ValidationPass(outputs, headline, scores, 1000 * float(usual.mean()))
