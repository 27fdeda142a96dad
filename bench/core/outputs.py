"""Writing where an option says to: over nothing but our own earlier output, as we left it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from re import Pattern

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_file, hash_value

OPENING_BYTES = 4096


def check_replaceable(path: Path, ours: Pattern[bytes]) -> None:
    """`ours` matches the start of the files that the command writes, on whichever machine."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name a file.")
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        if not ours.match(file.read(OPENING_BYTES)):
            raise BadInput(f"{path} exists, and this command did not write it. Name another file.")
    if _receipt(path).exists() and _receipt(path).read_text() != hash_file(path):
        raise BadInput(f"{path} was changed after this command wrote it. Delete it, or name another file.")


@contextmanager
def replacing(path: Path, ours: Pattern[bytes]) -> Iterator[Path]:
    """As `atomic`, after that check."""
    check_replaceable(path, ours)
    with atomic(path.resolve() if path.is_file() else path) as draft:
        yield draft
    if path.is_file():
        _receipt(path).write_text(hash_file(path))


def check_outside(out: Path, data: str | None) -> None:
    if (
        data
        and (folder := Path(data).expanduser()).is_dir()
        and out.resolve().is_relative_to(folder.resolve())
    ):
        raise BadInput(f"{out} is inside the data set, which is never written to. Give another --out.")


def _receipt(path: Path) -> Path:
    return cache("written") / hash_value(str(path.resolve()))
