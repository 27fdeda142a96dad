"""Where shipped files, data sets and caches live."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import platformdirs

APPLICATION = "steel-bench"
PACKAGE = Path(__file__).resolve().parent.parent


def shipped(name: str) -> Path:
    """A data folder of the project: inside the package in a wheel, beside it in a checkout."""
    in_wheel = PACKAGE / "_shipped" / name
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / name


def package_folder(name: str) -> Path:
    """Of an installed library, without the cost of importing it."""
    package = find_spec(name)
    assert package and package.origin
    return Path(package.origin).parent


def data_home() -> Path:
    """The parent of the named data sets."""
    return Path(os.environ.get("BENCH_DATA") or platformdirs.user_data_dir(APPLICATION)).expanduser()


def cache(name: str) -> Path:
    """A folder for things that can be made again."""
    root = os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir(APPLICATION)
    folder = Path(root).expanduser() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def trim_cache(folder: Path, most_bytes: int) -> None:
    """Keeps the most recently used files that fit. Another job's drafts are left alone."""
    with suppress(FileNotFoundError):  # Another job is trimming.
        files = [(path.stat(), path) for path in folder.glob("[!.]*.*")]
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            most_bytes -= status.st_size
            if most_bytes < 0:
                path.unlink(missing_ok=True)
