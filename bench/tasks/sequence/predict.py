"""A classifier of the periodic suite on new strips."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BadInput
from bench.core.images import Image
from bench.core.sequences import CLASSES, THRESHOLD, cut_tiles
from bench.core.tables import write_table
from bench.predicting.inputs import VERDICTS, PredictOptions
from bench.predicting.model import Model
from bench.predicting.stream import ImageStream
from bench.records.store import Run


class StripModel(Model):
    def infer(self, image: Image) -> Any:
        return super().infer(_lying(image))


def _lying(strip: Image) -> Image:
    """As in training, a strip may be saved upright."""
    return np.ascontiguousarray(strip.swapaxes(0, 1)) if strip.shape[0] > strip.shape[1] else strip


def write_verdicts(
    run: Run, model: Model, stream: ImageStream, out: Path, options: PredictOptions
) -> dict[str, Any]:
    threshold = THRESHOLD if options.threshold is None else options.threshold
    rows = []
    for index, image in stream:
        source = stream.sources[index]
        strip = _lying(image)
        try:
            cut_tiles(strip)
        except BadInput as error:
            stream.skip(index, f"{source.path}: {error}")
            continue
        verdict = model.infer(strip)
        score = float(verdict.score)
        rows.append((source.name, round(score, 5), CLASSES[score >= threshold], verdict.period or ""))
    write_table(out / VERDICTS, ("image", "score", "verdict", "period_tiles"), rows)
    counts = {name: sum(row[2] == name for row in rows) for name in CLASSES}
    return {"counts": counts, "verdicts": counts}
