"""Importing the user's own Python files."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from bench.core.hashing import hash_value


def make_importable(*folders: Path) -> None:
    """Lets `import` find the modules in these folders, after the installed ones."""
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)


def import_file(path: Path) -> ModuleType:
    """Runs a file once, and returns it as a module."""
    # Under its own name, a file called torchvision.py would hide the library that it wraps.
    name = f"card_{path.stem}_{hash_value(str(path))}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
