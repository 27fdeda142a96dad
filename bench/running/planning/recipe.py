"""What made a result: settings, library versions and source. Runs that share it are seeds of one row."""

import json
import platform
import subprocess
from functools import cache
from importlib import metadata

from pydantic import BaseModel

from bench.cards.models import ModelCard
from bench.core.folders import APPLICATION, PACKAGE
from bench.core.hashing import hash_file, hash_value
from bench.running.planning.settings import Settings
from bench.running.planning.sources import find_sources

FRAMEWORKS = {
    *("cv2", "mmcv", "mmdet", "mmengine", "numpy", "onnxruntime", "openvino"),
    *("PIL", "scipy", "timm", "torch", "torchvision", "ultralytics"),
}
"""Of the libraries that we import, those that compute. An outside adapter's all count."""
DISTRIBUTIONS = {
    "cv2": ("opencv-python", "opencv-python-headless"),
    "mmcv": ("mmcv-lite", "mmcv"),
    "onnxruntime": ("onnxruntime", "onnxruntime-gpu"),
    "PIL": ("pillow",),
    "skimage": ("scikit-image",),
    "sklearn": ("scikit-learn",),
}


class Recipe(BaseModel):
    settings: str
    source: str
    libraries: dict[str, str]

    @property
    def hash(self) -> str:
        return hash_value(self.model_dump())

    def differences(self, other: "Recipe") -> list[str]:
        found = [
            f"{name} {self.libraries.get(name, 'absent')}, not {other.libraries.get(name, 'absent')}"
            for name in sorted(self.libraries | other.libraries)
            if self.libraries.get(name) != other.libraries.get(name)
        ]
        found += ["other source code"] * (self.source != other.source)
        return found + ["another file in its settings"] * (self.settings != other.settings)


def make_recipe(card: ModelCard, settings: Settings, simulated: bool) -> Recipe:
    sources = find_sources(card, simulated)
    contents = sorted(hash_file(path) for path in sources.ours | sources.theirs)
    names = (sources.libraries & FRAMEWORKS) | sources.their_libraries
    return Recipe(
        settings=hash_value(settings.fingerprint()),
        source=hash_value([card.adapter, contents]),
        libraries=dict(filter(None, map(_library, sorted(names)))),
    )


def versions(recipe: Recipe) -> dict[str, str]:
    ours = _library(APPLICATION)
    return {"python": platform.python_version(), **dict([ours] if ours else []), **recipe.libraries}


@cache
def commit() -> str | None:
    """The commit of steel-bench itself: of its checkout, or the one that pip installed from git."""
    if (PACKAGE.parent / ".git").exists():
        command = [
            "git",
            "--no-optional-locks",
            "describe",
            "--always",
            "--abbrev=40",
            "--dirty",
            "--exclude=*",
        ]
        try:
            return subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True).stdout.strip() or None
        except FileNotFoundError:
            return None
    for distribution in metadata.distributions(name=APPLICATION):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


def _library(module: str) -> tuple[str, str] | None:
    for name in DISTRIBUTIONS.get(module, (module,)):
        for distribution in metadata.distributions(name=name):
            # "+cpu" and "+cu130" name a build for some hardware, which the record states apart.
            return name, distribution.version.partition("+")[0]
    return None
