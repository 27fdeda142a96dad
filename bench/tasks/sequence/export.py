"""Exporting a classifier of the periodic suite: from a strip to its verdict."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.adapters.periodic.adapter import StripClassifier
from bench.adapters.periodic.features import as_input
from bench.adapters.periodic.strip_model import StripModel
from bench.adapters.pretrained.exported import Input
from bench.core.errors import BadInput
from bench.core.sequences import CLASSES, THRESHOLD, TILES, cut_tiles
from bench.exporting import agreement
from bench.exporting.agreement import Agreement, Tolerance
from bench.exporting.export import DATA_GONE, provenance, spread, untraceable
from bench.exporting.formats import open_model, write_model
from bench.records.scored_data import DataFinder
from bench.records.store import Run
from bench.tasks.sequence.images import scored_strips
from bench.tasks.sequence.verdict_table import StripTable

CHECKED_STRIPS = 32
OUTPUTS = {
    "score": "float32 (1,): the chance that the strip holds a periodic mark",
    "attention": "float32 (1, 10): a weight for each tile",
    "mark_scores": "float32 (1, 10): the chance that each tile holds a mark",
    "period": "int64 (1,): in tiles; only meaningful from the threshold up",
}


class WholeClassifier(nn.Module):
    def __init__(self, model: StripModel) -> None:
        super().__init__()
        self.model = model

    def named_outputs(self, strip: Tensor) -> dict[str, Tensor]:
        side = self.model.backbone.size
        tiles = strip.reshape(side, TILES, side).transpose(0, 1)
        logits, attention, mark_logits, periods = self.model.classify(self.model.backbone(tiles))
        values = logits.sigmoid(), attention, None if mark_logits is None else mark_logits.sigmoid(), periods
        return {name: value for name, value in zip(OUTPUTS, values, strict=True) if value is not None}

    def forward(self, strip: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named_outputs(strip).values())


def export_classifier(
    run: Run, adapter: object, path: Path, shape: tuple[int, int] | None, finder: DataFinder
) -> tuple[dict[str, Any], list[Agreement]]:
    if not isinstance(adapter, StripClassifier):
        raise untraceable(run.record)
    side = adapter.settings.tile_size
    if shape:
        raise BadInput(f"This model takes strips of {TILES * side}x{side} pixels. Leave out --size.")
    table, tests = StripTable.load(run.table()), scored_strips(finder, run.record)
    if tests is None:
        raise BadInput(DATA_GONE)
    test = table.headline
    rows = spread(np.arange(len(tests[test])), CHECKED_STRIPS)
    strips = [
        torch.hstack(list(as_input(cut_tiles(tests[test][row]), side)))[None, ..., None] for row in rows
    ]

    whole = WholeClassifier(adapter.model).eval()
    with torch.no_grad():
        expected = [whole.named_outputs(strip) for strip in strips]
    description = {
        "version": 1,
        "task": "sequence",
        "classes": list(CLASSES),
        "input": Input(shape=(1, side, TILES * side, 1)).model_dump(mode="json"),
        "preprocessing": {"tiles": TILES, "tile": side, "shrink": "area", "enlarge": "linear"},
        "outputs": {name: OUTPUTS[name] for name in expected[0]},
        "threshold": THRESHOLD,
        "run": provenance(run.record),
    }
    write_model(whole, strips[0], list(expected[0]), json.dumps(description), path)

    graph = open_model(path)
    written = np.array([np.concatenate(graph(strip.numpy()), axis=None) for strip in strips])
    reference = np.array([np.concatenate(list(outputs.values()), axis=None) for outputs in expected])
    recorded = table.only(test).scores[rows, None]
    return description, [
        _compare(written, reference, agreement.PYTORCH, agreement.SAME_ARITHMETIC),
        _compare(written[:, :1], recorded, *agreement.recorded_tolerance(run.record)),
    ]


def _compare(ours: np.ndarray, theirs: np.ndarray, against: str, tolerance: Tolerance) -> Agreement:
    """A row for each strip."""
    agrees = (np.abs(ours - theirs) <= tolerance.score).all(axis=1)
    return agreement.require_agreement(agrees, "strips", against, tolerance)
