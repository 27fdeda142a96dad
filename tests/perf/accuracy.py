"""The precision that a prediction is timed in, and the accuracy at which both sides are compared."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from bench.core.detection import Sample
from bench.datasets import strip_sim
from bench.datasets.strip_sim.recipe import CLASSES
from bench.running.timing import Predictor
from bench.running.worker.runtime_choice import validation_pass
from bench.runtimes import machine
from bench.runtimes.choice import Validation, choose_runtime
from bench.runtimes.conversion_check import relative_error
from bench.runtimes.switching import use_runtime
from bench.scoring.bootstrap import bootstrap_detections
from bench.scoring.matching import match
from bench.scoring.metrics import map50
from tests.perf import workbench

# For each kind of work: the side of a window around a defect, and the rows and columns of them in an image.
SHEETS = {"small": (workbench.SIDE, 1, 1), "wide": (256, 4, 16)}
LARGEST_OUTPUT_ERROR = 0.1


@dataclass(frozen=True, eq=False)
class Sheet(Sample):
    pixels: np.ndarray | None = None

    def read(self):
        return np.repeat(self.pixels, 3, axis=2)


@cache
def sheets(work, split):
    """Windows around a split's defects. Side by side, five wide images hold the defects of twenty frames."""
    side, rows, columns = SHEETS[work]
    windows = []
    for sample in getattr(strip_sim.load("quick"), split)[:24]:
        image = sample.read()
        for box in sample.boxes:
            left, top = workbench.crop_corner(sample, box, side)
            boxes = (sample.boxes - (left, top, left, top)).clip(0, side)
            seen = (boxes[:, 2:] - boxes[:, :2] > 4).all(axis=1)
            windows.append(
                (image[top : top + side, left : left + side].copy(), boxes[seen], sample.labels[seen])
            )
    corners = [side * np.array([column, row] * 2) for row in range(rows) for column in range(columns)]
    made = []
    for first in range(0, len(windows) - len(corners) + 1, len(corners)):
        pixels, boxes, labels = zip(*windows[first : first + len(corners)], strict=True)
        image = np.vstack([np.hstack(pixels[row * columns :][:columns]) for row in range(rows)])
        truth = np.concatenate(list(map(np.add, boxes, corners, strict=True))), np.concatenate(labels)
        made.append(Sheet(str(first), None, *image.shape[1::-1], *truth, str(first), 3, pixels=image))
    return made


def examples(count=32):
    return [sheet.read() for sheet in sheets("small", "train")[::5][:count]]


class SheetBenchmark:
    """As much of a `Benchmark` as the choice of a runtime reads."""

    def __init__(self, work):
        self.evaluations = {"val": sheets(work, "val")}

    def headline(self, samples, outputs):
        return map50(match(samples, CLASSES, outputs, workbench.MOST_BOXES))

    def validation_scores(self, outputs):
        return bootstrap_detections(match(self.evaluations["val"], CLASSES, outputs, workbench.MOST_BOXES))


def note_map50(predict, work, options):
    samples = sheets(work, "val")
    score = SheetBenchmark(work).headline(samples, [predict(sample.read()) for sample in samples])
    assert score > 0, "The model finds nothing, so its suppression would have no work."
    options.notes["map50"] = score


def on_auto(model, work, options):
    """Puts a trained detector on the runtime that `--runtime auto` chooses for it."""
    if options.precision:
        _use(model, options.precision, examples, options)
        return
    predictor = Predictor(model.predict, lambda output: output, lambda: None, lambda *progress: None)
    validation = Validation(
        lambda runtime: validation_pass(SheetBenchmark(work), predictor, runtime),
        examples,
        work=f"perf {work}",
    )
    runtime, _ = choose_runtime(model, "auto", options.device, validation)
    options.notes |= {"runtime": str(runtime), "findings": runtime.findings}


def keep_outputs(outputs, options):
    """The peer's, for `untrained_seconds`."""
    torch.save(_thinned(outputs), options.folder / "outputs.pt")


def untrained_seconds(model, image, calibration, options):
    """The time on the fastest of `auto`'s precisions whose trunk gives nearly the outputs of the peer's.

    A model with random weights has no validation score, so this stands in for the check of `auto`.
    """
    reduced = ["fp16"] if options.device == "cuda" else ["int8", *["bf16"] * machine.has_bf16("cpu")]
    expected = torch.load(options.folder / "outputs.pt")

    def timed(precision):
        _use(model, precision, lambda: calibration, options)
        runner = (trunk := model.networks["trunk"]).runner

        def compared(*inputs):
            outputs, trunk.runner = runner(*inputs), runner
            options.notes["output_error"] = relative_error(_thinned(outputs[: len(expected)]), expected)
            return outputs

        trunk.runner = compared
        return workbench.seconds_per_call(lambda: model.predict(image), options), dict(options.notes)

    tried = [timed(precision) for precision in ([options.precision] if options.precision else reduced)]
    close = [one for one in tried if options.precision or one[1]["output_error"] <= LARGEST_OUTPUT_ERROR]
    seconds, options.notes = min(close, key=lambda one: one[0]) if close else timed("fp32")
    options.notes["passed_over"] = [{"seconds": time} | notes for time, notes in tried if time != seconds]
    return seconds


def _thinned(outputs):
    """A prime step, so that it meets every channel."""
    return tuple(
        output.flatten()[:: 1 if output.numel() < 10**6 else 97].float().cpu().clone() for output in outputs
    )


def _use(model, precision, calibration, options):
    name = "cuda-graph" if options.device == "cuda" else "openvino"
    use_runtime(model, name, precision, calibration)
    options.notes["runtime"] = f"{name} {precision}"
