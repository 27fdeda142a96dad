"""A classifier of the periodic suite on new strips."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BadInput
from bench.core.sequences import CLASSES, THRESHOLD, cut_tiles
from bench.core.tables import write_table
from bench.predicting.inputs import VERDICTS, PredictOptions
from bench.predicting.model import Model
from bench.predicting.stream import ImageStream
from bench.records.store import Run


def write_verdicts(
    run: Run, model: Model, stream: ImageStream, out: Path, options: PredictOptions
) -> dict[str, Any]:
    threshold = THRESHOLD if options.threshold is None else options.threshold
    rows = []
    for index, image in stream:
        source = stream.sources[index]
        strip = np.ascontiguousarray(image.swapaxes(0, 1)) if image.shape[0] > image.shape[1] else image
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
