"""Any detector behind a trained screen."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.adapters.common.storage import damaged, load_weights, save_weights
from bench.adapters.protocol import Setup
from bench.core.detection import Detections
from bench.core.images import Image
from bench.tasks.detection.outputs import checked_detections
from bench.tasks.detection.screen.kinds import Kind, largest_short
from bench.tasks.detection.screen.network import Maps, Scorer, ScreenNetwork, cell_for
from bench.tasks.detection.screen.sheets import (
    STEP,
    Format,
    Sheet,
    band_formats,
    free_formats,
    gathered,
    packed,
)
from bench.tasks.detection.screen.windows import MOST_PACKED, Size, Window, flagged, joined

RULE = "rule.json"
Layout = Literal["sheets", "band", "whole"]


class Rule(BaseModel):
    """All that a screen is, but for its network."""

    model_config = ConfigDict(allow_inf_nan=False)

    kinds: Annotated[list[Kind], Field(min_length=1)]
    thresholds: list[float]
    layout: Layout

    def formats(self, size: Size) -> list[Format]:
        return {"sheets": free_formats(size), "band": band_formats(size), "whole": []}[self.layout]

    def windows(self, maps: Maps, size: Size) -> list[Window]:
        cell, by_kind = cell_for(self.kinds), zip(maps, self.thresholds, self.kinds, strict=True)
        return joined([window for one in by_kind for window in flagged(*one, cell, size)], size)

    def sheets(self, windows: Sequence[Window], size: Size) -> list[Sheet] | None:
        """None where the detector is to see the whole image."""
        most = MOST_PACKED * size[0] * size[1]
        if sum(window.area for window in windows) > most:
            return None
        sheets = packed(windows, self.formats(size))
        return None if sheets is None or sum(one.size[0] * one.size[1] for one in sheets) > most else sheets


def save_screen(network: ScreenNetwork, rule: Rule, folder: Path) -> None:
    save_weights(network, folder)
    (folder / RULE).write_text(rule.model_dump_json(), encoding="utf-8")


def takes_sheets(detector: Any) -> bool:
    """By taking `largest`, a detector says that it sees an image of any size at one scale."""
    return "largest" in inspect.signature(inspect.unwrap(detector).predict).parameters


def predict_sheets(
    detector: Any, setup: Setup, image: Image, sheets: Sequence[Sheet], short: Size | None = None
) -> Detections:
    """`short` is the size of the largest defects that are not long, for a detector that `takes_sheets`."""
    cap = setup.max_detections
    found = [
        checked_detections(_predict_sheet(detector, sheet, image, short), len(setup.classes), cap)
        for sheet in sheets
    ]
    boxes, scores, labels = gathered(sheets, found, _size(image))
    return Detections(boxes[:cap], scores[:cap], labels[:cap])


class ScreenedDetector:
    """In all but `predict`, it is the detector that it wraps. `folder` holds the screen."""

    def __init__(self, detector: Any, setup: Setup, folder: Path) -> None:
        self.__wrapped__, self._setup = detector, setup
        try:
            self._rule = Rule.model_validate_json((folder / RULE).read_bytes())
        except (OSError, ValidationError) as error:
            raise damaged(folder / RULE, "it cannot be read as a screen") from error
        network = ScreenNetwork(setup.channels, len(self._rule.kinds))
        load_weights(network, folder)
        self._scorer = Scorer(network, self._rule.kinds, setup.device, compiled=True)
        self._short = largest_short(self._rule.kinds) if self._rule.layout == "sheets" else None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def predict(self, image: Image) -> Detections:
        if (sheets := self.sheets_of(image)) is None:
            return self.__wrapped__.predict(image)
        return predict_sheets(self.__wrapped__, self._setup, image, sheets, self._short)

    def sheets_of(self, image: Image) -> list[Sheet] | None:
        """What the detector would see of an image. None stands for all of it."""
        return self._rule.sheets(self._rule.windows(self._scorer(image), _size(image)), _size(image))

    def meet_sizes(self, image: Image) -> None:
        """Shows the runtime each size of input that such images can bring, so that none has to wait."""
        self.__wrapped__.predict(image.copy())
        for form in self._rule.formats(_size(image)):
            for length in range(STEP, form.longest + STEP, STEP):
                sheet = Sheet(form, form.size(length))
                if sheet.size[0] * sheet.size[1] <= MOST_PACKED * image.shape[0] * image.shape[1]:
                    _predict_sheet(self.__wrapped__, sheet, image, self._short)


def _predict_sheet(detector: Any, sheet: Sheet, image: Image, short: Size | None) -> Any:
    if short is None:
        return detector.predict(sheet.drawn(image))
    form, (height, width) = sheet.format, sheet.size
    largest = height if form.tall else short[0], width if form.wide else short[1]
    return detector.predict(sheet.drawn(image), largest=largest)


def _size(image: Image) -> Size:
    return image.shape[0], image.shape[1]
