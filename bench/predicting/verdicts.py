"""A classifier of the periodic suite on new strips."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BadInput
from bench.core.sequences import CLASSES, THRESHOLD, cut_tiles
from bench.core.tables import write_table
from bench.predicting.inputs import VERDICTS
from bench.predicting.stream import Stream


def write_verdicts(classifier: Any, stream: Stream, out: Path, threshold: float | None) -> dict[str, Any]:
    """Returns what the summary says about it."""
    threshold = THRESHOLD if threshold is None else threshold
    rows = []
    for index, image in stream:
        source = stream.sources[index]
        strip = np.ascontiguousarray(image.swapaxes(0, 1)) if image.shape[0] > image.shape[1] else image
        try:
            cut_tiles(strip)
        except BadInput as error:
            stream.skip(index, f"{source.path}: {error}")
            continue
        verdict = classifier.predict(strip)
        score = float(verdict.score)
        rows.append((source.name, round(score, 5), CLASSES[score >= threshold], verdict.period or ""))
    write_table(out / VERDICTS, ("image", "score", "verdict", "period_tiles"), rows)
    return {"verdicts": {name: sum(row[2] == name for row in rows) for name in CLASSES}}
