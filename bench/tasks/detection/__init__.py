"""The detection task: boxes, scored by average precision."""

from collections.abc import Mapping
from typing import Any

from bench.tasks.registry import Task


class DetectionTask(Task):
    headline = "map50"
    benchmark = "bench.tasks.detection.benchmark:DetectionBenchmark"
    recipe = "bench.adapters.common.settings:DetectorRecipe"
    bootstrap = "bench.tasks.detection.stored_tables:bootstrap"
    publish = "bench.tasks.detection.stored_tables:publish"
    view = "bench.tasks.detection.report.view:DetectionView"
    augmented = "bench.tasks.detection.flips:FlippedDetector"
    screened = "bench.tasks.detection.screen.detector:ScreenedDetector"
    model = "bench.tasks.detection.predict.model:DetectorModel"
    line = "bench.tasks.detection.line.answer:answer"
    pool = "bench.tasks.detection.pooling:pool_folds"
    predict = "bench.tasks.detection.predict.boxes:write_boxes"
    export = "bench.tasks.detection.export:export_detector"
    trial = "bench.tasks.detection.trial:DetectionTrial"
    averages_parts = True
    has_corruptions = True

    def score_name(self, metric: str, part: str | None = None) -> str:
        rule = metric.removeprefix("map") or "50:95"
        return f"AP{rule} of {part}" if part else f"mAP{rule}"

    def columns(self, metrics: Mapping[str, Any]) -> dict[str, Any]:
        by_class = {f"ap50.{name}": ap for name, ap in metrics.get("ap50", {}).items()}
        return {name: metrics.get(name) for name in ("map50", "map")} | by_class


TASK = DetectionTask()
