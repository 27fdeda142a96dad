"""What the cards of Ultralytics models may say. Free of torch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, model_validator

from bench.adapters.common.settings import DetectorSettings
from bench.adapters.ultralytics.yamls import check_stages
from bench.core.errors import BadInput, unknown
from bench.core.folders import package_folder


class YoloSettings(DetectorSettings):
    model: str
    """A detection YAML, Ultralytics' own by name or a file, or a .pt file to start from."""
    width: PositiveFloat = 1.0
    depth: PositiveFloat = 1.0
    """Both multiply the YAML's own."""
    modules: str = ""
    """A Python file, whose `nn.Module` classes the YAML may name."""
    nms_free: bool = True
    """Of a model with a one-to-one head: train that too, and predict with it alone, without NMS."""
    box_weight: PositiveFloat = 7.5
    class_weight: PositiveFloat = 0.5
    distribution_weight: PositiveFloat = 1.5

    @classmethod
    def keeps_backbone(cls, given: Mapping[str, Any]) -> bool:
        return str(given.get("model")).lower().endswith(".pt")

    @model_validator(mode="after")
    def _starts_once(self) -> Self:
        if self.from_checkpoint and self.on_trunk:
            raise ValueError("a .pt file brings its own backbone, so `backbone` cannot name another")
        self.refuse_unused()
        return self

    @property
    def from_checkpoint(self) -> bool:
        return self.keeps_backbone({"model": self.model})

    def native_weights(self) -> str:
        return self.model

    def modules_file(self) -> Path | None:
        file = Path(self.modules)
        if self.modules and not (file.suffix == ".py" and file.is_file()):
            raise BadInput(f"`modules` names a Python file, and {self.modules} is none.")
        return file if self.modules else None

    def fetch(self) -> None:
        file = model_file(self.model)
        self.modules_file()
        if self.on_trunk:
            check_stages(file, shipped_yamls().values())
            super().fetch()


def model_file(name: str) -> Path:
    """A YAML of Ultralytics' is named with its scale, as yolo11n.yaml is for yolo11.yaml."""
    if Path(name).is_file():
        return Path(name)
    if name.lower().endswith(".pt"):
        raise BadInput(f"The weights file {name} does not exist. Ultralytics' weights are never downloaded.")
    shipped = shipped_yamls()
    if path := shipped.get(name) or shipped.get(re.sub(r"(\d+)[nslmx]", r"\1", name, count=1)):
        return path
    raise unknown("Ultralytics model", name, shipped)


def shipped_yamls() -> dict[str, Path]:
    folders = (package_folder("ultralytics") / "cfg" / "models", Path(__file__).parent)
    return {path.name: path for folder in folders for path in folder.rglob("*.yaml")}
