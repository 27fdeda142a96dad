"""What the card of a model that is already trained may say. Free of torch."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from bench.core.errors import BadInput
from bench.training.settings import Fraction, Share


class FileSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str
    rename: dict[str, str] = {}
    """From the model's name for a class to the data's."""
    lacks: list[str] = []
    """Classes of the data that the model does not know. They score 0."""
    size: Annotated[int, Field(ge=0, le=8192, multiple_of=32)] = 0
    """An image is resized until its longer side has this length. 0 takes the model's own."""
    # The values with which Ultralytics validates.
    min_score: Fraction = 0.001
    nms_iou: Share = 0.7

    def fetch(self) -> None:
        if not Path(self.model).is_file():
            raise BadInput(
                f"The model file {self.model} does not exist. A card names it from its own folder."
            )


class OnnxSettings(FileSettings):
    names: list[str] = []
    """The model's classes in its own order, for a file that does not hold them."""
