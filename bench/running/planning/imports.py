"""Finding and importing the class that a card names, as `package.module:Class` or `file.py:Class`."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput, unknown
from bench.core.memory import collector_paused
from bench.core.own_code import import_file, make_importable


def import_class(reference: str, folder: Path) -> Any:
    """`folder` is the card's. The modules in it can import one another."""
    source, _, name = reference.rpartition(":")
    path = source_file(reference, folder)
    if not source.startswith("bench."):
        make_importable(*_own_roots(folder))
    with collector_paused():
        module = import_file(path) if source.endswith(".py") else import_module(source)
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise BadInput(f"{source}: {unknown('class', name, classes)}")
    return getattr(module, name)


def adapter_identity(reference: str) -> str:
    """One of ours is known by its class alone, so that moving our modules costs nobody a run."""
    return reference.rpartition(":")[2] if reference.startswith("bench.") else reference


def source_file(reference: str, folder: Path) -> Path:
    """Where the class is written. Nothing is imported to find out."""
    source = reference.rpartition(":")[0]
    path = folder / source if source.endswith(".py") else module_file(source, folder)
    if path is None:
        raise BadInput(f"A card in {folder} names the module '{source}', which is not installed.")
    if not path.is_file():
        raise BadInput(f"A card in {folder} names the file '{source}', which is not there.")
    return path


def module_file(module: str, folder: Path) -> Path | None:
    """Installed packages come first, then the card's folder and its parent, as in `import_class`."""
    top, *inner = module.split(".")
    spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
    if spec and spec.has_location and not spec.submodule_search_locations:
        return None if inner else Path(str(spec.origin))
    places = [Path(place) for place in spec.submodule_search_locations or ()] if spec else []
    places += [root / top for root in _own_roots(folder)]
    return next(filter(None, (module_at(place.joinpath(*inner)) for place in places)), None)


def module_at(stem: Path) -> Path | None:
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _own_roots(folder: Path) -> tuple[Path, Path]:
    return folder, folder.parent
