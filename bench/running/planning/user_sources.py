"""The user's own files that a model depends on: its adapter, its configs, and all that these import or name.

Nothing is imported to find them.
"""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.cards.models import ModelCard
from bench.core.errors import BadInput, unknown
from bench.core.folders import PACKAGE
from bench.running.planning.imports import module_at, module_file, source_file

NAMED_FILE = re.compile(r"[^\0\n]{1,200}\.(py|ya?ml)")
MODULE_NAME = re.compile(r"\w{1,100}(\.\w{1,100})*")


def user_sources(card: ModelCard, named: Iterable[Path]) -> set[Path]:
    """`named` holds the files that the settings name. Only those that are Python are followed."""
    adapter = source_file(card.adapter, card.folder)
    _check_class(adapter, card.adapter.rpartition(":")[2])
    waiting = [adapter, *(path for path in named if path.suffix == ".py")]
    waiting += [source_file(card.settings_schema, card.folder)] if card.settings_schema else []
    found: set[Path] = set()
    while waiting:
        path = waiting.pop().resolve()
        if path not in found and not path.is_relative_to(PACKAGE):
            found.add(path)
            waiting.extend(filter(None, _dependencies(path, card)) if path.suffix == ".py" else ())
    return found


def _dependencies(path: Path, card: ModelCard) -> Iterator[Path | None]:
    for node in ast.walk(_parse(path)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _modules(alias.name, 0, path, card)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield from _modules(f"{node.module or ''}.{alias.name}".strip("."), node.level, path, card)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # As in a config's `_base_` and `custom_imports`, or a call of `import_module`.
            if NAMED_FILE.fullmatch(node.value):
                yield from filter(os.path.isfile, (path.parent / node.value, Path(node.value)))
            elif MODULE_NAME.fullmatch(node.value):
                yield from _modules(node.value, 0, path, card)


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


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise BadInput(f"{path}, line {error.lineno}: {error.msg}.") from None


def _check_class(path: Path, name: str) -> None:
    """Catches a misspelt class without importing its framework."""
    source = path.read_bytes()
    if path.suffix == ".py" and name.encode() not in source and b"import *" not in source:
        classes = [node.name for node in _parse(path).body if isinstance(node, ast.ClassDef)]
        raise BadInput(f"{path}: {unknown('class', name, classes)}")
