"""Writing where an option says to: over nothing but our own earlier output, as we left it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from re import Pattern

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_file, hash_value

OPENING_BYTES = 4096


def check_replaceable(path: Path, ours: Pattern[bytes]) -> None:
    """A file is ours if this machine wrote it as it stands. So is one that starts as `ours` says, which is
    for formats that nobody edits.
    """
    check_outside_data(path)
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name a file.")
    if not path.is_file() or not path.stat().st_size:
        return
    if _receipt(path).exists():
        if _receipt(path).read_text() != hash_file(path):
            raise BadInput(f"{path} was changed after it was written. Delete it, or name another file.")
        return
    with path.open("rb") as file:
        if not ours.match(file.read(OPENING_BYTES)):
            raise BadInput(
                f"{path} exists, and this command did not write it. Delete it, or name another file."
            )


@contextmanager
def replacing(path: Path, ours: Pattern[bytes]) -> Iterator[Path]:
    """As `atomic`, after that check."""
    check_replaceable(path, ours)
    with atomic(path.resolve() if path.is_file() else path) as draft:
        yield draft
    if path.is_file():
        _receipt(path).write_text(hash_file(path))


def protect(data: Path) -> None:
    """Notes on this machine that a folder is a data set."""
    _mark(data.resolve()).touch()


def check_outside_data(out: Path, given: Iterable[Path] = (), unmarked: Path | None = None) -> None:
    """`unmarked` counts as if it were protected already.

    A folder that one works in counts only while it is `given`, since a project may hold a data.yaml.
    """
    around = [out.resolve(), *out.resolve().parents]
    protected = (one for one in around if one == unmarked or _mark(one).exists())
    known = [one for one in protected if one.is_dir() and not Path.cwd().is_relative_to(one)]
    if inside := known + [one for one in given if one.resolve() in around]:
        raise BadInput(f"{out} is inside the data set {inside[0]}, which is never written to.")


def _mark(folder: Path) -> Path:
    return cache("data_folders") / hash_value(str(folder))


def _receipt(path: Path) -> Path:
    return cache("written") / hash_value(str(path.resolve()))
