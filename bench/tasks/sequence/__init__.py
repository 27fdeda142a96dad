"""The sequence task: does a strip of ten tiles hold a periodic roll mark?"""

from collections.abc import Mapping
from typing import Any

from bench.tasks.registry import Task


class SequenceTask(Task):
    headline = "accuracy"
    benchmark = "bench.tasks.sequence.benchmark:SequenceBenchmark"
    recipe = "bench.adapters.periodic.settings:StripRecipeSettings"
    bootstrap = "bench.tasks.sequence.verdict_table:bootstrap"
    publish = "bench.tasks.sequence.verdict_table:publish"
    view = "bench.tasks.sequence.report.view:SequenceView"
    model = "bench.tasks.sequence.predict:StripModel"
    predict = "bench.tasks.sequence.predict:write_verdicts"
    export = "bench.tasks.sequence.export:export_classifier"
    trial = "bench.tasks.sequence.trial:SequenceTrial"
    part_kind = "test set"
    usual_variants = ("amplified", "original")

    def headline_part(self, metrics: Mapping[str, Any]) -> str | None:
        return metrics.get("headline")


TASK = SequenceTask()
