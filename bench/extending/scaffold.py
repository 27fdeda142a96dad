"""Writes the files that a new model starts from."""

import json
import os
import re
from pathlib import Path
from string import Template

from bench.cards.models import find_models
from bench.core.errors import BadInput

FOLDER = Path("adapters")
TEMPLATES = Path(__file__).with_name("template")
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
READERS = {
    ".onnx": {"adapter": "onnx_file:OnnxFile", "schema": "OnnxSettings"},
    ".pt": {"adapter": "ultralytics_file:UltralyticsFile", "schema": "FileSettings"},
}


def scaffold(name: str, trained: Path | None = None) -> list[Path]:
    """A card and an adapter in ./adapters, or a card alone for a model that is already trained."""
    if not NAME.fullmatch(name):
        raise BadInput(
            f"'{name}' cannot name a model. Start with a letter, and use up to 64 letters, digits, _ and -."
        )
    card = FOLDER / f"{name}.toml"
    if trained:
        files = {card: _trained_card(name, trained)}
    else:
        files = {card: _filled("card.toml", name=name), card.with_suffix(".py"): _filled("adapter.py")}
    for path in files:
        if path.exists():
            raise BadInput(f"{path} already exists. Nothing was written: choose another name.")
    models = find_models()
    if name.casefold() in {known.casefold() for known in (*models.cards, *models.broken)}:
        raise BadInput(f"A model named '{name}' already exists. Nothing was written: choose another name.")
    FOLDER.mkdir(exist_ok=True)
    for path, text in files.items():
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    return list(files)


def _trained_card(name: str, file: Path) -> str:
    if not file.is_file():
        raise BadInput(f"The model file {file} does not exist.")
    if file.suffix.lower() not in READERS:
        raise BadInput(f"--from takes an .onnx file or an Ultralytics .pt file, not {file.name}.")
    place = Path(os.path.relpath(file.resolve(), FOLDER.resolve())).as_posix()
    model = json.dumps(place, ensure_ascii=False)
    return _filled("trained.toml", name=name, model=model, **READERS[file.suffix.lower()])


def _filled(template: str, **values: str) -> str:
    return Template((TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)
