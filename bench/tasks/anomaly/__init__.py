"""The anomaly task: is an image defective? Models learn from good images only."""

from collections.abc import Mapping
from typing import Any

from bench.tasks.registry import Task

AUROC = "auroc"
RECALLS = {"recall_at_1": 0.01, "recall_at_5": 0.05}
"""Each is the recall at this share of false positives."""
METRICS = (AUROC, *RECALLS)


class AnomalyTask(Task):
    headline = AUROC
    benchmark = "bench.tasks.anomaly.benchmark:AnomalyBenchmark"
    bootstrap = "bench.tasks.anomaly.score_table:bootstrap"
    publish = "bench.tasks.anomaly.score_table:publish"
    recipe = "bench.adapters.common.anomaly_recipe:AnomalyRecipe"
    view = "bench.tasks.anomaly.report.view:AnomalyView"
    model = "bench.tasks.anomaly.predict:AnomalyModel"
    predict = "bench.tasks.anomaly.predict:write_verdicts"
    trial = "bench.tasks.anomaly.trial:AnomalyTrial"

    def score_name(self, metric: str, part: str | None = None) -> str:
        name = f"recall at {RECALLS[metric]:.0%} false positives" if metric in RECALLS else metric.upper()
        return f"{name} of {part}" if part else name

    def columns(self, metrics: Mapping[str, Any]) -> dict[str, Any]:
        return {name: metrics.get(name) for name in METRICS}


TASK = AnomalyTask()
