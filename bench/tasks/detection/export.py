"""Exporting a built-in detector: its networks, decoding and suppression as one graph."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.framing import framed
from bench.adapters.common.squeezing import Scored, detect_in_views
from bench.adapters.pretrained.exported import (
    DetectorDescription,
    ExportedDetector,
    Graph,
    Input,
    Preprocessing,
)
from bench.core.detection import Detections
from bench.core.errors import BadInput
from bench.core.images import MOST_PIXELS, Image
from bench.exporting import agreement
from bench.exporting.agreement import Agreement, Tolerance
from bench.exporting.export import DATA_GONE, left_out, provenance, spread, untraceable
from bench.exporting.formats import open_model, write_model
from bench.records.scored_data import DataFinder
from bench.records.store import PREDICTIONS, Run
from bench.scoring.predictions import read_predictions
from bench.scoring.table import MatchTable
from bench.tasks.detection.images import scored_images
from bench.tasks.detection.operating_point import FALLBACK, OperatingPoint, operating_point
from bench.training.batches import PADDING
from bench.training.overlap import iou

MOST_IMAGES, FEWEST_IMAGES = 16, 2
CHECKED_PIXELS = 8_000_000
# Suppression thins a fixed number of candidates, so a list this full may already have been cut short.
CROWDED = 0.1


class WholeDetector(nn.Module):
    """Squeezed views are made inside the graph, unless it sees only a tile of the frame."""

    def __init__(self, adapter: LoopDetector) -> None:
        super().__init__()
        self.adapter = adapter
        # The tracer only takes weights that belong to the module it is given.
        self.parts = nn.ModuleList(
            [adapter.model, *(network.module for network in adapter.networks.values())]
        )
        # Seams show a defect twice, so a tile reports more boxes than a frame may keep.
        self.most = adapter.setup.max_detections * (2 if adapter.settings.tile else 1)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        if self.adapter.settings.tile:
            return self._detect(image[0])
        found = detect_in_views(image[0], self._detect, self.adapter.settings)
        return tuple(part[: self.most] for part in found)

    def _detect(self, frame: Tensor) -> Scored:
        return self.adapter.detect(frame[None], self.most)[:3]

    def graph(self, image: np.ndarray) -> Sequence[np.ndarray]:
        with torch.no_grad():
            return [part.numpy() for part in self(torch.from_numpy(image))]


def export_detector(
    run: Run, adapter: object, path: Path, shape: tuple[int, int] | None, finder: DataFinder
) -> tuple[dict[str, Any], list[Agreement]]:
    if not (isinstance(adapter, LoopDetector) and adapter.traceable):
        raise untraceable(run.record)
    if shape and adapter.settings.tile:
        raise BadInput(f"This model takes {adapter.settings.tile} px tiles of any image. Leave out --size.")
    tested = MatchTable.load(run.table()).images
    largest = int(tested.height.max()), int(tested.width.max())
    count = min(max(CHECKED_PIXELS // (largest[0] * largest[1]), FEWEST_IMAGES), MOST_IMAGES)
    recorded = _recorded(run, tested.name.tolist(), count)
    scored = scored_images(finder, run.record, recorded)
    if scored is None:
        raise BadInput(DATA_GONE)
    images = [scored.read(name) for name in recorded]

    shape = shape or largest
    if shape[0] * shape[1] * adapter.settings.scale**2 > MOST_PIXELS:
        raise BadInput(f"--size gives an input of more than the limit of {MOST_PIXELS:,} pixels.")
    fitted = [_fitted(image, shape) for image in images]
    side = adapter.settings.tile or None
    example = framed(fitted[0], adapter.settings)[None, :side, :side].contiguous()
    description = _describe(run, adapter, example)
    whole = WholeDetector(adapter).eval()
    whole.graph(example.numpy())  # Fills the caches of anchors, which must not be made while tracing.
    write_model(whole, example, list(description.outputs), description.model_dump_json(), path)

    def predictions(graph: Graph, inputs: Sequence[Image]) -> list[Detections]:
        return list(map(ExportedDetector(graph, description).predict, inputs))

    # A blank image tries the path on which nothing is found. Any boxes on it would tie, in no fixed order.
    blank = np.full_like(fitted[0], PADDING)
    inputs = fitted if len(adapter.predict(blank).scores) else [*fitted, blank]
    written = predictions(open_model(path), inputs)
    # An image of another size is padded otherwise than in the run. There the weights stand in for the file.
    replayed = [
        found if image.shape[:2] == shape else adapter.predict(image)
        for image, found in zip(images, written, strict=False)
    ]

    def compare(
        ours: Sequence[Detections], theirs: Iterable[Detections], against: str, tolerance: Tolerance
    ) -> Agreement:
        """Each box of either side needs a partner on the other."""
        pairs = (pair for both in zip(ours, theirs, strict=True) for pair in (both, both[::-1]))
        partnered = np.concatenate([_partnered(*pair, description, tolerance) for pair in pairs])
        return agreement.require_agreement(partnered, "boxes", against, tolerance)

    checks = [
        compare(written, predictions(whole.graph, inputs), agreement.PYTORCH, agreement.SAME_ARITHMETIC)
    ]
    if _predicts_as_scored(run):
        checks.append(compare(replayed, recorded.values(), *agreement.recorded_tolerance(run.record)))
    return description.model_dump(mode="json"), checks


def _predicts_as_scored(run: Run) -> bool:
    return not left_out(run.record)


def _describe(run: Run, adapter: LoopDetector, example: Tensor) -> DetectorDescription:
    settings, (_, height, width, channels) = adapter.settings, example.shape
    # Thresholds for scores that were fused over flips, or screened, would not fit the graph alone.
    point = operating_point(run) if _predicts_as_scored(run) else OperatingPoint({}, "none")
    shared = set(point.thresholds.values())
    return DetectorDescription(
        classes=list(adapter.setup.classes),
        input=Input(shape=(1, height, width, channels)),
        preprocessing=Preprocessing(
            window=run.record.dataset.window,
            scale=settings.scale,
            tile=settings.tile,
            tile_overlap=settings.tile_overlap if settings.tile else 0,
            squeezed_views=settings.squeezed_views if settings.tile else (),
            longest_box=settings.longest_box,
        ),
        min_score=settings.min_score,
        max_detections=adapter.setup.max_detections,
        thresholds=point.thresholds,
        thresholds_from=point.source,
        threshold=shared.pop() if len(shared) == 1 and point.source != FALLBACK else None,
        run=provenance(run.record),
    )


def _recorded(run: Run, names: Sequence[str], count: int) -> dict[str, Detections]:
    """The run's predictions on some test images, from the one with its most confident box on down."""
    file = read_predictions(run.folder / PREDICTIONS)
    places = {name: place for place, name in enumerate(names)}
    classes = {name: label for label, name in enumerate(run.record.protocol.classes)}
    image = np.array([places[str(name)] for name in file.images.keys], np.int64)
    labels = np.array([classes[str(name)] for name in file.classes.keys], np.int64)
    best = np.zeros(len(names))
    np.maximum.at(best, image, file.scores)
    return {
        names[place]: Detections(*(column[image == place] for column in (file.boxes, file.scores, labels)))
        for place in spread(np.argsort(-best, kind="stable"), count)
    }


def _fitted(image: Image, shape: tuple[int, int]) -> Image:
    """Cut or repeated to the size that the model is exported for."""
    cut = image[: shape[0], : shape[1]]
    return np.pad(cut, [(0, shape[0] - cut.shape[0]), (0, shape[1] - cut.shape[1]), (0, 0)], "symmetric")


def _partnered(
    one: Detections, other: Detections, model: DetectorDescription, tolerance: Tolerance
) -> np.ndarray:
    overlaps = iou(torch.tensor(one.boxes).float()[:, None], torch.tensor(other.boxes).float()[None]).numpy()
    partners = (
        (overlaps >= tolerance.overlap)
        & (one.labels[:, None] == other.labels)
        & (np.abs(one.scores[:, None] - other.scores) <= tolerance.score)
    ).any(axis=1)
    # A list ends at the least score or, if it is full, before it. A box near that end may fall off it.
    # Nor does it count when it agrees, or the many faint boxes would outvote the few that matter.
    end = other.scores.min() if len(other.scores) >= CROWDED * model.max_detections else model.min_score
    return partners[~(one.scores <= end + tolerance.score)]
