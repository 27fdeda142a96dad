"""What the predict-only adapters share: they learn nothing, and their classes are matched by name."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from bench.adapters.common.storage import UnreadableModel, damaged
from bench.adapters.pretrained.settings import FileSettings
from bench.adapters.protocol import Description, Setup, Training
from bench.core.detection import Detections, Labels, Sample
from bench.core.errors import MOST_NAMES_LISTED, BadInput, unknown
from bench.core.images import Image
from bench.core.text import name_key

UNUSED = -1


class FileDetector(Protocol):
    names: list[str]
    framing: str
    """How it sees an image, for the tables."""

    def predict(self, image: Image) -> Detections:
        """Labels index `names`."""


class TrainedElsewhere(ABC):
    trains = uses_seed = False
    schema: type[FileSettings]
    stored_as: str

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, self.schema.model_validate(dict(setup.settings))
        self.file = Path(self.settings.model)

    @abstractmethod
    def open(self) -> FileDetector: ...

    @cached_property
    def model(self) -> FileDetector:
        return self.open()

    @cached_property
    def labels(self) -> Labels:
        return matched_labels(self.model.names, self.setup.classes, self.settings)

    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        """Only finds out whether the file and its classes fit the data."""
        self.predict(train[0].read())

    def predict(self, image: Image) -> Detections:
        boxes, scores, own_labels = self.model.predict(image)
        labels = self.labels[own_labels]
        return Detections(*(part[labels != UNUSED] for part in (boxes, scores, labels)))

    def save(self, folder: Path) -> None:
        shutil.copyfile(self.file, folder / self.stored_as)

    def load(self, folder: Path) -> None:
        self.file = folder / self.stored_as
        try:
            self.model = self.open()
        except (UnreadableModel, FileNotFoundError) as error:
            raise damaged(self.file, "it cannot be read as a model") from error

    def describe(self) -> Description:
        name = f"{Path(self.settings.model).name}, {self.model.framing}, not trained here"
        return Description(name, pretrained=True, details={"trained_here": False})


def matched_labels(names: Sequence[str], classes: Sequence[str], settings: FileSettings) -> Labels:
    """For each class of the model, the data's label or `UNUSED`."""
    places = {name_key(name): label for label, name in enumerate(classes)}
    for name in settings.rename:
        if name_key(name) not in map(name_key, names):
            raise BadInput(f"rename: {unknown('class of the model', name, names)}")
    renamed = {name_key(theirs): name_key(ours) for theirs, ours in settings.rename.items()}
    keys = [renamed.get(name_key(name), name_key(name)) for name in names]
    accounted = {*keys, *map(name_key, settings.lacks)}
    if missing := [name for name in classes if name_key(name) not in accounted]:
        known = ", ".join(names[:MOST_NAMES_LISTED]) + ", ..." * (len(names) > MOST_NAMES_LISTED)
        raise BadInput(
            f"Classes are matched by name, and the model has none called {', '.join(missing)}. "
            'In its card, pair names under [settings.rename] ("the model\'s" = "the data\'s"), '
            f"or list classes that it does not know in `lacks`. Its classes: {known}."
        )
    return np.array([places.get(key, UNUSED) for key in keys], np.int64)
