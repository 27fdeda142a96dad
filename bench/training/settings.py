"""What a card may say about training. Free of torch, so that cards are checked before any job starts."""

import math
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

STRIDE = 32
AUTO_CROP = 192


def _whole_ratio(factor: float) -> float:
    ratio = max(factor, 1 / factor)
    if not math.isclose(ratio, round(ratio), rel_tol=0.01):
        raise ValueError("a view's factor is a whole number or one over a whole number, such as 2 or 0.25")
    return float(round(ratio)) if factor >= 1 else 1 / round(ratio)


def _squeezes(view: tuple[float, float]) -> tuple[float, float]:
    if min(view) >= 1:
        raise ValueError("a squeezed view needs a factor below 1")
    return view


Factor = Annotated[float, Field(ge=1 / 1024, le=4), AfterValidator(_whole_ratio)]
SqueezedView = Annotated[tuple[Factor, Factor], AfterValidator(_squeezes)]
Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class LoopSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    steps: PositiveInt = 1000
    batch_size: PositiveInt = 8
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    backbone_rate: PositiveFloat = 1.0
    """The learning rate of a submodule named `backbone`, as a multiple of the rest's."""
    momentum: Fraction = 0.9
    weight_decay: NonNegativeFloat = 1e-4
    warmup_steps: NonNegativeInt = 0
    schedule: Literal["cosine", "linear", "steps", "constant"] = "cosine"
    decay_at: tuple[Share, ...] = (2 / 3, 11 / 12)
    """Under the `steps` schedule, the rate falls tenfold at these shares of the run."""
    clip_norm: NonNegativeFloat = 0.0
    ema: Fraction = 0.0
    """The decay of the running average of the weights, which is what gets scored. 0 turns it off."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    checkpoint_seconds: NonNegativeFloat = 60.0


class BatchSettings(LoopSettings):
    """How a detector's training images are cut and varied.

    Where nobody gives `scale`, `crop`, `squeezed_views` or `longest_box`, `data_defaults` derives it.
    """

    epochs: NonNegativeFloat = 0
    """In place of `steps`: how many crops each training image gives. The harness turns it into steps."""
    distinct_crops: NonNegativeInt = 0
    """Training goes round this many augmented crops, so that frozen layers see each once. 0 is no limit."""
    scale: Annotated[float, Field(ge=0.05, le=8)] = 1.0
    """The model sees images enlarged by this factor, in training and prediction alike."""
    crop: Annotated[int, Field(ge=0, le=8192, multiple_of=32)] | Literal["auto"] = "auto"
    """The side of a training crop, after scaling. 0 is uncut, and `auto` leaves it to the data."""
    squeezed_views: Annotated[tuple[SqueezedView, ...], Field(max_length=16)] = ()
    """Factors for width and height. The model also sees each image resized by these, for its long defects."""
    longest_box: Annotated[int, Field(ge=16, le=8192)] = 160
    """With squeezed views, a defect is learnt in those where it is at most about this long."""
    defect_share: Share = 0.75
    """Of an image with defects, this share of crops is placed on one; the rest fall anywhere."""
    flips: bool = True
    transpose: bool = False
    """Off for steel, where the rolling direction means something."""
    scale_jitter: Fraction = 0.0
    light_jitter: Fraction = 0.0
    mosaic: Share = 0.0
    mosaic_until: Share = 0.85
    """The run ends on plain images, like those that are scored."""
