"""The user's own files that a model depends on: its adapter, its configs, and all that these import or name.

Nothing is imported to find them.
"""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bench.adapters.weights import HUB_FILE
from bench.cards.models import ModelCard
from bench.core.errors import BadInput, unknown
from bench.core.folders import PACKAGE
from bench.running.planning.imports import module_at, module_file, source_file

NAMED_FILE = re.compile(r"[^\0\n]{1,200}\.(py|ya?ml)")
MODULE_NAME = re.compile(r"\w{1,100}(\.\w{1,100})*")
IMPORTS_BY_NAME = re.compile(r"custom_imports|import_module|__import__|resolve_name")
MODEL_FILES = {
    ".py",
    ".yaml",
    ".yml",
    ".json",
    ".safetensors",
    ".bin",
    ".pt",
    ".pth",
    ".onnx",
    ".npy",
    ".npz",
}
"""What counts in a folder that a setting names."""


def user_sources(card: ModelCard, settings: Iterable[str]) -> set[Path]:
    """`settings` holds all text in the settings, any of which may name a file, a folder or a module."""
    adapter = source_file(card.adapter, card.folder)
    _check_class(adapter, card.adapter.rpartition(":")[2])
    waiting = [adapter, *([source_file(card.settings_schema, card.folder)] if card.settings_schema else [])]
    waiting += filter(None, (path for text in settings for path in _named(text, card)))
    found: set[Path] = set()
    while waiting:
        path = waiting.pop().resolve()
        if path not in found and not path.is_relative_to(PACKAGE):
            found.add(path)
            waiting += filter(None, _dependencies(path, card))
    return found


def _named(text: str, card: ModelCard) -> Iterator[Path | None]:
    for place in (card.folder / text, Path(text)) if re.search(r"\w", text) else ():
        if place.name == "config.json" and os.path.isfile(place.with_name(HUB_FILE)):  # noqa: PTH113
            place = place.parent  # A checkpoint's config stands for its whole folder.
        if os.path.isfile(place):  # noqa: PTH113 - simply false for text that cannot be a path
            yield place
        elif os.path.isdir(place):  # noqa: PTH112
            yield from (path for path in place.iterdir() if path.suffix in MODEL_FILES and path.is_file())
    if MODULE_NAME.fullmatch(module := text.partition(":")[0]):
        yield from _modules(module, 0, card.folder / "card", card)


def _dependencies(path: Path, card: ModelCard) -> Iterator[Path | None]:
    text = path.read_text(errors="replace") if path.suffix in (".py", ".yaml", ".yml") else ""
    by_name = IMPORTS_BY_NAME.search(text)
    names = [] if path.suffix == ".py" else re.findall(r"[^\s\"',\[\]]+", text)
    with suppress(SyntaxError, ValueError):  # The job will say so, if the file is really imported.
        for node in ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else ():
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _modules(alias.name, 0, path, card)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    yield from _modules(
                        f"{node.module or ''}.{alias.name}".strip("."), node.level, path, card
                    )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                names.append(node.value)
    for name in names:
        if NAMED_FILE.fullmatch(name):
            yield from filter(os.path.isfile, (path.parent / name, Path(name)))
        elif by_name and MODULE_NAME.fullmatch(name):
            yield from _modules(name, 0, path, card)


def _modules(name: str, level: int, importer: Path, card: ModelCard) -> Iterator[Path | None]:
    """The module and the packages above it, which run too, unless they are a library's."""
    parts = name.split(".")
    if not level and parts[0] in sys.stdlib_module_names:
        return
    plugin = parts[0] == card.adapter.partition(":")[0].split(".")[0]
    for depth in range(not level, len(parts) + 1):
        if level:
            yield module_at(importer.parents[level - 1].joinpath(*parts[:depth]))
            continue
        path = module_file(".".join(parts[:depth]), card.folder)
        if path and not plugin and {"site-packages", "dist-packages"} & set(path.parts):
            return
        yield path or module_at(importer.parent.joinpath(*parts[:depth]))


def _check_class(path: Path, name: str) -> None:
    """Catches a syntax error or a misspelt class without importing its framework."""
    source = path.read_bytes()
    try:
        body = ast.parse(source).body if path.suffix == ".py" else None
    except SyntaxError as error:
        raise BadInput(f"{path}, line {error.lineno}: {error.msg}.") from None
    if body is not None and name.encode() not in source and b"import *" not in source:
        classes = [node.name for node in body if isinstance(node, ast.ClassDef)]
        raise BadInput(f"{path}: {unknown('class', name, classes)}")
