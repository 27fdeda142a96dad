"""What the cards of transformers models may say. Free of torch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from bench.adapters.common.settings import DetectorSettings
from bench.adapters.weights import HUB_NAME, hub_file
from bench.core.errors import BadInput
from bench.core.extras import require_extra
from bench.training.settings import Share

WORD = re.compile(r"[\w.+-]*")
# These choose code or a download, or belong to the checkpoint's own classes.
NOT_DATA = re.compile(r"_.*|.*implementation|auto_map|quantization_config|id2label|label2id|num_labels")
CHECKPOINT_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
ADVICE = "Save the checkpoint in a folder, and give its config.json as `model`."
OWN_BACKBONES = ("lw_detr", "rf_detr", "yolos")


class TransformersSettings(DetectorSettings):
    model: str
    """A model type, such as rt_detr_v2, or a checkpoint: its name on huggingface.co or its config.json."""
    config: dict[str, Any] = Field(default_factory=dict)
    """Changes to its transformers config."""
    nms_iou: Share = 1.0
    """These detectors learn to give one box for each object, so nothing is suppressed."""

    @field_validator("config")
    @classmethod
    def _config_is_data(cls, config: dict[str, Any]) -> dict[str, Any]:
        """It comes back from records, and transformers fetches what some of its text values name."""
        kept = only_data(config)
        if refused := [key for key in config if key not in kept or kept[key] != config[key]]:
            raise ValueError(f"it takes sizes, numbers and plain names, and cannot set '{refused[0]}' so")
        return config

    @model_validator(mode="after")
    def _starts_once(self) -> Self:
        if self.on_trunk and self.keeps_backbone({"model": self.model}):
            raise ValueError(f"{self.model} brings its own backbone, so `backbone` cannot name another")
        self.refuse_unused()
        return self

    @classmethod
    def keeps_backbone(cls, given: Mapping[str, Any]) -> bool:
        return given.get("model") in OWN_BACKBONES or _is_checkpoint(str(given.get("model")))

    @property
    def from_checkpoint(self) -> bool:
        return _is_checkpoint(self.model)

    @property
    def pretrained(self) -> bool:
        return super().pretrained and (self.on_trunk or self.from_checkpoint)

    def native_weights(self) -> str:
        return self.model

    def fetch(self) -> None:
        require_extra("transformers", f"The detector {self.model}")
        if self.from_checkpoint:
            checkpoint_folder(self.model)
        elif self.on_trunk:
            super().fetch()


def _is_checkpoint(model: str) -> bool:
    return "/" in model or model.endswith(".json")


def only_data(config: Mapping[str, Any], nested: bool = False) -> dict[str, Any]:
    """A transformers config without the entries that could name code, a file or an address."""
    return {
        key: only_data(value, nested=True) if isinstance(value, dict) else value
        for key, value in config.items()
        if not NOT_DATA.fullmatch(key) and (nested or key != "backbone") and _is_plain(value)
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_plain(inner) and not isinstance(inner, dict) for inner in value)
    return not isinstance(value, str) or bool(WORD.fullmatch(value))


def checkpoint_folder(name: str) -> Path:
    """Where a checkpoint's files lie. Those of `OWNER/MODEL[@REVISION]` are downloaded once."""
    if name.endswith(".json"):
        folder = Path(name).parent
        if missing := [file for file in CHECKPOINT_FILES if not (folder / file).is_file()]:
            raise BadInput(f"The checkpoint in {folder} lacks {missing[0]}.")
        return folder
    if not HUB_NAME.fullmatch(name):
        raise BadInput(
            f"A checkpoint is OWNER/MODEL on huggingface.co, or the config.json of a folder. Not {name}."
        )
    folder = hub_file(name, CHECKPOINT_FILES[0], ADVICE).parent
    for file in CHECKPOINT_FILES[1:]:
        hub_file(f"{name.partition('@')[0]}@{folder.name}", file, ADVICE)  # All from one commit.
    return folder
