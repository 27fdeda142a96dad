"""Getting a named data set: the whole of it, checked, or nothing."""

import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import requests
from filelock import FileLock

from bench.cards.datasets import DatasetCard, Source
from bench.core.errors import BadInput
from bench.core.hashing import hash_file, hash_value
from bench.datasets.locating import home_of, is_present
from bench.datasets.progress import progress_bar

MOST_BYTES = 8 << 30
"""Of an archive, and of what is taken from it."""
CHUNK = 1 << 18
TIMEOUT_SECONDS = 60
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)

Member = tuple[str, int, Callable[[], IO[bytes] | None]]


def source_of(card: DatasetCard) -> Source:
    if not card.source:
        raise BadInput(
            f"{card.name} has no download. Put your copy in {home_of(card)}, or give it with --data."
        )
    return card.source


def fetch(card: DatasetCard, origin: str | None = None) -> bool:
    """`origin` is a mirror's URL or a local archive. False if a faithful copy was there already."""
    source, home = source_of(card), home_of(card)
    if _is_there(card, source):
        return False
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home.parent / f".{home.name}.lock"):
        if _is_there(card, source):
            return False
        # Beside its home, so that the last step is one rename.
        with tempfile.TemporaryDirectory(prefix=f".{home.name}-", dir=home.parent) as scratch:
            origin = origin or source.url
            archive, draft = Path(origin).expanduser(), Path(scratch) / "data"
            if origin.lower().startswith(("http://", "https://")):
                _download(origin, archive := Path(scratch) / "archive")
            elif not archive.is_file():
                raise BadInput(f"{origin} is neither an http(s) URL nor an archive on this machine.")
            _unpack(archive, origin, source, draft)
            if (found := checksum(draft, source)) != source.checksum:
                raise BadInput(
                    f"The files in {origin} are not those of {card.name}: their checksum is {found}, "
                    f"not {source.checksum}. Nothing was kept."
                )
            draft.replace(home)
    return True


def checksum(folder: Path, source: Source) -> str:
    places = [folder / place for place in set(source.take.values())]
    files = {file for place in places for file in (place, *place.rglob("*")) if file.is_file()}
    return hash_value(
        {f.relative_to(folder).as_posix(): hash_file(f) for f in files if _wanted(f.name, source)}
    )


def _is_there(card: DatasetCard, source: Source) -> bool:
    home = home_of(card)
    if not is_present(card) or (home.is_dir() and not any(home.iterdir())):
        return False
    if checksum(home, source) != source.checksum:
        raise BadInput(
            f"{home} exists, but differs from the published {card.name}. Move it away to fetch anew."
        )
    return True


def _download(url: str, target: Path) -> None:
    try:
        with (
            requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
            target.open("wb") as file,
            progress_bar("Downloading", of_bytes=True) as progress,
        ):
            response.raise_for_status()
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            for chunk in response.iter_content(CHUNK):
                file.write(chunk)
                if max(file.tell(), total or 0) > MOST_BYTES:
                    raise BadInput(f"{url} is larger than the limit of {MOST_BYTES >> 30} GB.")
                progress(file.tell(), total)
    except requests.RequestException as error:
        answer = error.response
        cause = "the connection failed" if answer is None else f"HTTP {answer.status_code} {answer.reason}"
        raise BadInput(
            f"{url} could not be downloaded: {cause} ({type(error).__name__}). Try again, or give a mirror "
            "or an archive that you downloaded elsewhere with --from."
        ) from None


def _unpack(archive: Path, origin: str, source: Source, folder: Path) -> None:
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


def _place(path: PurePosixPath, source: Source) -> str | None:
    """Under any top folder, and also as we lay it out, so that a packed copy of the folder stands in."""
    if not _wanted(path.name, source) or "__MACOSX" in path.parts:
        return None
    for taken, place in (*source.take.items(), *((place, place) for place in source.take.values())):
        _, found, rest = f"/{path}/".partition(f"/{taken}/")
        if found:
            return f"{place}/{rest}".rstrip("/")
    return None


def _wanted(name: str, source: Source) -> bool:
    return not name.startswith(".") and any(fnmatchcase(name, pattern) for pattern in source.patterns)
