"""The source files and libraries that a model's results depend on, found by following its imports."""

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bench.cards.models import ModelCard
from bench.core.errors import BadInput, unknown
from bench.core.folders import PACKAGE
from bench.running.planning.imports import module_at, module_file, source_file
from bench.running.task import TASK_MODULES

WITHOUT_EFFECT = (
    "cards",
    "records",
    "datasets",
    "core/errors.py",
    "core/files.py",
    "core/folders.py",
    "core/tables.py",
)
"""Plumbing that decides no score. What a reader makes of a data set is in the protocol hash."""
SIMULATORS = ("datasets/strip_sim", "datasets/strips")
"""These count, since the protocol hash holds only a simulator's parameters, and not its pixels."""
RUNTIME_CHOICE = "bench.runtimes.choice"
ARCHITECTURE_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Sources:
    ours: set[Path]
    theirs: set[Path]
    """The files of an adapter from outside the project."""
    libraries: set[str]
    """The import names that our files use."""
    their_libraries: set[str]


def find_sources(card: ModelCard, simulated: bool = False) -> Sources:
    adapter = source_file(card.adapter, card.folder)
    _check_class(adapter, card.adapter.rpartition(":")[2])
    starts = [adapter, *filter(None, [module_file(TASK_MODULES[card.task], card.folder)])]
    if card.settings_schema:
        starts.append(source_file(card.settings_schema, card.folder))
    if simulated:
        starts.append(PACKAGE / SIMULATORS[0] / "__init__.py")
    sources = Sources(set(), set(), set(), set())
    _follow(starts, card, sources)
    if PACKAGE / "runtimes" / "network.py" in sources.ours:
        _follow(filter(None, [module_file(RUNTIME_CHOICE, card.folder)]), card, sources)
    for folder in {path.parent for path in sources.ours if path.parent.parent == PACKAGE / "adapters"}:
        sources.ours.update(path for path in folder.rglob("*") if path.suffix in ARCHITECTURE_SUFFIXES)
    return sources


def _follow(starts: Iterable[Path], card: ModelCard, sources: Sources) -> None:
    own_package = card.adapter.split(":")[0].split(".")[0]
    waiting = list(starts)
    while waiting:
        path = waiting.pop().resolve()
        ours = path.is_relative_to(PACKAGE)
        files = sources.ours if ours else sources.theirs
        plumbing = _within(path, WITHOUT_EFFECT) and not _within(path, SIMULATORS)
        if plumbing or path in files or path.suffix != ".py":
            continue
        files.add(path)
        for level, module in _imports(path.read_bytes(), str(path)):
            top = module.split(".")[0]
            if level:
                found = module_at(path.parents[level - 1].joinpath(*filter(None, module.split("."))))
            elif top in sys.stdlib_module_names:
                continue
            elif top == "bench" or (not ours and _is_own(top, own_package, card)):
                found = module_file(module, card.folder) if module != "bench" else None
            else:
                (sources.libraries if ours else sources.their_libraries).add(top)
                continue
            waiting.extend(filter(None, [found]))


def _within(path: Path, parts: Iterable[str]) -> bool:
    return any(path.is_relative_to(PACKAGE / part) for part in parts)


def _is_own(top: str, own_package: str, card: ModelCard) -> bool:
    """Code that has no version of its own to go by: the plug-in's package, or the user's project."""
    if top == own_package and not card.adapter.split(":")[0].endswith(".py"):
        return True
    path = module_file(top, card.folder)
    if path is None:
        return any((root / top).is_dir() for root in (card.folder, card.folder.parent))
    return not {"site-packages", "dist-packages"} & set(path.parts)


def _parse(source: bytes, name: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise BadInput(f"{name}, line {error.lineno}: {error.msg}.") from None


@lru_cache(maxsize=1024)
def _imports(source: bytes, name: str) -> list[tuple[int, str]]:
    """The relative level and the name of all that a file may import. Some are classes, not modules."""
    found = []
    for node in _statements(_parse(source, name)):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            found += [(node.level, module), *((node.level, f"{module}.{alias.name}") for alias in node.names)]
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Several times faster than `ast.walk`, which visits expressions too."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield child
            yield from _statements(child)


def _check_class(path: Path, name: str) -> None:
    """Catches a misspelt class without importing its framework."""
    source = path.read_bytes()
    if path.suffix == ".py" and name.encode() not in source and b"import *" not in source:
        classes = [node.name for node in _parse(source, str(path)).body if isinstance(node, ast.ClassDef)]
        raise BadInput(f"{path}: {unknown('class', name, classes)}")
