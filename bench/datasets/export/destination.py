"""The folder of an export: never part of a data set, never a user's own, and there whole or not at all."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.cards.datasets import CARD_FILE, dataset_cards
from bench.core.errors import BadInput
from bench.core.hashing import hash_file
from bench.core.outputs import check_outside_data
from bench.datasets.locating import home_of

MANIFEST = ".steel-bench-export.json"
"""The hash of each file that was written. It tells an untouched export from a folder that holds work."""


def check_destination(out: Path, sources: Iterable[Path]) -> None:
    """`sources` are the folders that the data is read from."""
    target, here = out.resolve(), Path.cwd()
    around = [folder for folder in target.parents if not here.is_relative_to(folder)]
    marked = [one for one in around if any((one / name).is_file() for name in (CARD_FILE, "data.yaml"))]
    check_outside_data(out, [*sources, *map(home_of, dataset_cards().values()), *marked])
    if here.is_relative_to(target):
        raise BadInput(f"{out} holds the working folder. Give --out a new folder, such as {out / 'export'}.")
    _check_replaceable(out)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yields an empty draft folder, which takes the place of `out` if the block succeeds."""
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        draft = Path(scratch) / "new"
        draft.mkdir()
        yield draft
        hashes = {name: hash_file(draft / name) for name in _files(draft)}
        (draft / MANIFEST).write_text(json.dumps(hashes))
        _check_replaceable(out)
        if target.exists():
            target.rename(Path(scratch) / "old")
        draft.rename(target)


def _check_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise BadInput(f"{out} is a file. Give --out a new folder.")
    if not any(out.iterdir()):
        return
    try:
        hashes = dict(json.loads((out / MANIFEST).read_bytes()))
    except OSError, ValueError, TypeError:
        raise BadInput(f"{out} exists, and is not an earlier export. Give --out a new folder.") from None
    # Ultralytics leaves its caches beside the labels.
    for name in set(_files(out)) - {MANIFEST, "labels/train.cache", "labels/val.cache", "labels/test.cache"}:
        if name not in hashes or not (out / name).is_file() or hashes[name] != hash_file(out / name):
            raise BadInput(f"{out / name} was added or changed after the export. Give --out a new folder.")


def _files(folder: Path) -> Iterator[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return (path.relative_to(folder).as_posix() for path in paths)
