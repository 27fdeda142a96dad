"""The files of a data set, and finding the one that a label means.

Files are named by their path below the root, with forward slashes: plain strings, which are several times
faster than `Path` objects over tens of thousands of files.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from bench.core.errors import BadInput
from bench.core.images import IMAGE_SUFFIXES
from bench.core.tables import TABLE_SUFFIXES

MOST_FILES = 2_000_000
LABEL_SUFFIXES = frozenset(
    {".xml", ".json", ".txt", ".yaml", ".yml", ".names", ".labels", ".toml", *TABLE_SUFFIXES}
)
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")
UNREAD_SUFFIXES = frozenset(
    {".jsonl", ".ndjson", ".geojson", ".npy", ".npz", ".mat", ".pkl", ".parquet", ".tfrecord", ".record"}
    | {".xlsb", ".numbers", ".gif", ".heic", ".avif", ".jp2", *ARCHIVE_SUFFIXES}
)
"""Labels and images in formats that are not read."""
# Such as a.txt.bak, dataset.tml and test.lst. Ultralytics' caches and programs hold no labels of their own.
MISNAMED = re.compile(
    r"(?!.*\.(?:cache3?|py|ipynb|sh|md|pdf|html|pt|onnx|log|dvc)$)"
    r"(?:.*\.(?:txt|xml|json|csv|xlsx?|toml|ya?ml)\W|dataset\b|split|label|annot|.*\.(?:lst|list)$)",
    re.IGNORECASE,
)
KNOWN_SUFFIXES = IMAGE_SUFFIXES | LABEL_SUFFIXES
CLUTTER = (".", "__MACOSX", "~$", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information")
MOST_NAMESAKES_COMPARED = 8
ROBOFLOW_NAME = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp|tiff?|webp))?\.rf\.[0-9a-z]+", re.IGNORECASE)
LABEL_STUDIO_NAME = re.compile(r"(?=\d*[a-f])[0-9a-f]{8}(?:-|__)(.+)")
# Eight digits may as well be a date, so they are taken for an upload's prefix only when nothing else fits.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)")


@dataclass(frozen=True)
class Listing:
    root: Path
    images: list[str]
    others: list[str]
    """Files that may hold labels, class names, splits or a card."""
    label_like: list[str] = field(default_factory=list)
    """Every file that must be accounted for, even where one label file was chosen."""
    set_aside: set[str] = field(default_factory=set)
    """Unused files that were read, and so hide no label: predictions, or labels in another format."""
    used: dict[str, str] = field(default_factory=dict)
    """What each file that was read is used for."""

    def use(self, file: str, purpose: str = "split") -> None:
        self.used.setdefault(file, purpose)

    def ending(self, *suffixes: str) -> list[str]:
        return [file for file in self.others if suffix(file) in suffixes]

    def show(self, file: str, place: str = "") -> str:
        return f"{self.root / file}, {place}" if place else str(self.root / file)

    def files_named(self, messages: Iterable[str]) -> set[str]:
        """The files that problems begin with, as `show` wrote them."""
        start, known, files = self.show("x")[:-1], set(self.label_like), set()
        for rest in (message.removeprefix(start) for message in messages if message.startswith(start)):
            names = [rest[: end.start()] for end in re.finditer("[,:] ", rest)] or [rest]
            files.add(next(filter(known.__contains__, names), names[0]))
        return files


def list_files(root: Path) -> Listing:
    images, others, rest = [], [], []
    pending: list[tuple[str, tuple[str, ...]]] = [("", ())]
    count = 0
    while pending:
        folder, parents = pending.pop()
        real = os.path.realpath(root / folder)
        if real in parents:
            continue  # a link back to one of its own parents
        try:
            entries = list(os.scandir(real))
        except OSError as error:
            raise BadInput(f"{root / folder}: the folder cannot be read ({error.strerror}).") from None
        if (count := count + len(entries)) > MOST_FILES:
            raise BadInput(f"{root} holds more than the limit of {MOST_FILES:,} files.")
        for entry in entries:
            if entry.name.startswith(CLUTTER):
                continue
            if entry.is_dir():
                pending.append((f"{folder}{entry.name}/", (*parents, real)))
            elif suffix(entry.name) in IMAGE_SUFFIXES:
                images.append(folder + entry.name)
            elif suffix(entry.name) in LABEL_SUFFIXES and entry.is_file():
                others.append(folder + entry.name)
            else:
                rest.append(folder + entry.name)
    return Listing(root, sorted(images), sorted(others), sorted(others + _label_like(rest, images)))


def _label_like(files: list[str], images: list[str]) -> list[str]:
    """Of the files that cannot be read, those with a label's suffix or name, or the name of an image."""
    names = set(map(stem, images)) if files else set()
    suffixes = UNREAD_SUFFIXES | LABEL_SUFFIXES
    return [
        file
        for file in files
        if suffix(file) in suffixes or MISNAMED.match(base_name(file)) or Path(file).stem in names
    ]


def base_name(file: str) -> str:
    return file.rpartition("/")[2]


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def suffix(file: str) -> str:
    return file[file.rfind(".") :].lower() if "." in file else ""


def stem(file: str) -> str:
    """Dots are common in names, so only a suffix that we know is taken off."""
    name = base_name(file)
    return name.rpartition(".")[0] if suffix(name) in KNOWN_SUFFIXES else name


def original_stem(file: str) -> str:
    """The stem before Roboflow or Label Studio added a hash to it."""
    name = stem(file)
    renamed = ROBOFLOW_NAME.fullmatch(name) or LABEL_STUDIO_NAME.fullmatch(name)
    return renamed[1] if renamed else name


def original_stems(files: Sequence[str]) -> list[str]:
    """Where most uploads have a prefix with a letter in it, a prefix of eight digits is no date."""
    stems = [stem(file) for file in files]
    prefixed = [name for name in stems if UPLOAD_PREFIX.match(name)]
    if 2 * sum(bool(LABEL_STUDIO_NAME.fullmatch(name)) for name in prefixed) <= len(prefixed):
        return list(map(original_stem, files))
    return [original_stem(UPLOAD_PREFIX.sub("", base_name(file), count=1)) for file in files]


def fold(text: str) -> str:
    """Windows ignores case, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", text).casefold()


def common_steps(one: list[str], other: list[str]) -> int:
    """How many leading folders two paths share."""
    return sum(takewhile(bool, map(str.__eq__, one, other, strict=False)))


class Finder:
    """Finds files from references written on another machine, by name and then by the similarity of paths."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_original: dict[str, list[str]] = defaultdict(list)
        self._paths: set[str] = set()
        self._by_folder: dict[str, dict[str, list[str]]] = {}
        for file in files:
            self._paths.add(file)
            self.also_known_as(stem(file), file)
            self._by_original[fold(original_stem(file))].append(file)

    def also_known_as(self, name: str, file: str) -> None:
        if file not in (files := self._by_stem[fold(name)])[-1:]:
            files.append(file)

    def find(self, reference: str, near: str = "") -> list[str]:
        """The best matches for a reference in the file `near`: none, one, or several that are as good."""
        reference = reference.strip().replace("\\", "/")
        beside = f"{folder_of(near)}/{reference}".lstrip("/")
        if beside in self._paths:
            return [beside]
        if "/" in reference and reference in self._paths:
            return [reference]
        files = self._by_stem.get(fold(stem(reference)))
        if not files:
            reference = unquote(reference)
            files = self._by_stem.get(fold(stem(reference))) or self._renamed(reference)
        if len(files) > MOST_NAMESAKES_COMPARED:
            files = self._narrowed(files, f"{folder_of(reference)}/{folder_of(near)}")
        if len(files) < 2:
            return files
        similarity = [_similarity(file, reference, near) for file in files]
        best = max(similarity)
        return [file for file, own in zip(files, similarity, strict=True) if own == best]

    def _narrowed(self, namesakes: list[str], folders: str) -> list[str]:
        """Every coil's folder may hold a 0001.png. Those in the most telling of `folders` remain."""
        if (index := self._by_folder.get(namesakes[0])) is None:
            index = self._by_folder[namesakes[0]] = {}
            for file in namesakes:
                for folder in set(fold(file).split("/")[:-1]):
                    index.setdefault(folder, []).append(file)
        return min(filter(None, map(index.get, fold(folders).split("/"))), key=len, default=namesakes)

    def _renamed(self, reference: str) -> list[str]:
        """One side has a tool's hash in its name. Two different hashes are two different images."""
        as_written, original = fold(stem(reference)), fold(original_stem(reference))
        if files := self._by_original.get(as_written) or self._by_stem.get(original):
            return files
        if not UPLOAD_PREFIX.match(as_written):
            return self._uploads.get(_as_uploaded(as_written), [])
        name = as_written
        while prefix := UPLOAD_PREFIX.match(name):
            name = name[prefix.end() :]
            if files := self._by_stem.get(name) or self._by_uploaded_name.get(name):
                return files
        return []

    @cached_property
    def _by_uploaded_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = defaultdict(list)
        for name, files in self._by_stem.items():
            index[_as_uploaded(name)] += files
        return index

    @cached_property
    def _uploads(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = defaultdict(list)
        for name, files in self._by_stem.items():
            if prefix := UPLOAD_PREFIX.match(name):
                index[name[prefix.end() :]] += files
        return index


def _as_uploaded(name: str) -> str:
    """Label Studio stores 'coil 7 (1)' as 'coil_7_1'."""
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


def _similarity(file: str, reference: str, near: str) -> tuple[int, int, bool, bool, bool, int]:
    folders = fold(file).split("/")[:-1]
    referred, around = fold(reference).split("/")[:-1], fold(near).split("/")[:-1]
    shared = len(set(folders) & {*around, *re.split(r"[\W_]", fold(stem(near)))})
    return (
        common_steps(folders[::-1], referred[::-1]),
        common_steps(folders, around) + shared,
        not any("mask" in folder or "segmentation" in folder for folder in folders),
        suffix(file) == suffix(reference),
        stem(file) == stem(reference),
        # Folders such as 01/02 and 02/01 differ only in their order.
        common_steps(folders[::-1], around[::-1]),
    )
