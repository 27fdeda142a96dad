"""Taking a data set's files out of a zip or tar archive that cannot be trusted."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from bench.cards.datasets import Download
from bench.core.errors import BadInput

MOST_BYTES = 8 << 30
"""Of an archive, and of what is taken from it."""
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)

Member = tuple[str, int, Callable[[], IO[bytes] | None]]


def unpack(archive: Path, origin: str, source: Download, folder: Path) -> None:
    """Only the bytes of plain files are copied, to paths made here: no link, mode or outside path applies."""
    folder.mkdir()
    total = 0
    try:
        with _members(archive) as members:
            for name, size, open_member in members:
                path = PurePosixPath(name.replace("\\", "/"))
                if path.is_absolute() or ".." in path.parts or any(":" in part for part in path.parts[:1]):
                    raise BadInput(f"{origin} holds a path that leads out of its folder: {name!r}.")
                if not (place := _place(path, source)):
                    continue
                if (total := total + size) > MOST_BYTES:
                    raise BadInput(f"{origin} unpacks to more than the limit of {MOST_BYTES >> 30} GB.")
                if not (target := folder / place).resolve().is_relative_to(folder.resolve()):
                    raise BadInput(f"'{place}' would lie outside the data set's folder.")
                target.parent.mkdir(parents=True, exist_ok=True)
                if content := open_member():
                    with content, target.open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (*DAMAGED, RuntimeError):
        raise BadInput(f"{origin} is not a zip or tar archive, or it is damaged or encrypted.") from None
    if not total:
        raise BadInput(f"{origin} holds none of the expected folders: {', '.join(source.take)}.")


@contextmanager
def _members(archive: Path) -> Iterator[Iterator[Member]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield (
                (m.filename, m.file_size, partial(zipped.open, m))
                for m in zipped.infolist()
                if not m.is_dir()
            )
    else:
        with tarfile.open(archive) as tar:
            yield ((m.name, m.size, partial(tar.extractfile, m)) for m in tar if m.isfile())


def _place(path: PurePosixPath, source: Download) -> str | None:
    """Under any top folder, and also as we lay it out, so that a packed copy of the folder stands in."""
    if not is_wanted(path.name, source) or "__MACOSX" in path.parts:
        return None
    for taken, place in (*source.take.items(), *((place, place) for place in source.take.values())):
        _, found, rest = f"/{path}/".partition(f"/{taken}/")
        if found:
            return f"{place}/{rest}".rstrip("/")
    return None


def is_wanted(name: str, source: Download) -> bool:
    return not name.startswith(".") and any(fnmatchcase(name, pattern) for pattern in source.patterns)
