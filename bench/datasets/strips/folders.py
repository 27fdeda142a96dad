"""Finding the pictures in a folder, and what each one is."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.core.hashing import hash_file
from bench.core.text import name_key
from bench.datasets.reading.listing import CLUTTER, fold, list_files
from bench.datasets.splits.part_names import split_named

TILE_ROLES = ("marks", "backgrounds")
STRIP_ROLES = ("positive", "negative")
FOLDER_NAMES = {
    "marks": ("marks", "mark", "roll marks", "roll mark", "finishing roll printing"),
    "backgrounds": (
        "backgrounds",
        "background",
        "oxide scale of plate system",
        "oxide scale of temperature system",
        "red iron",
        "iron sheet ash",
    ),
    "positive": ("positive", "positives", "pos", "periodic"),
    "negative": ("negative", "negatives", "neg", "non-periodic", "aperiodic"),
}
"""The long names are X-SDD's. Its slag inclusions and scratches are defects, not interference."""
ROLE_OF = {name_key(name): role for role, names in FOLDER_NAMES.items() for name in names}
MOST_PICTURES = 200_000
LAYOUT = "folders `marks` and `backgrounds` of tiles, or `positive` and `negative` of strips, or all four"


@dataclass(frozen=True)
class Picture:
    path: Path
    digest: str
    role: str
    split: str = ""
    batch: str = ""
    """A subfolder's name. `catalogue` fills it, and the split, where the user's folders do not."""
    side: int = 0
    """The shorter one, once the picture has been read."""


class Meaning(NamedTuple):
    """What a picture's folders say."""

    role: str
    above: str
    below: str
    """The other folders, on either side of the class's."""


def find_pictures(root: Path) -> tuple[list[Picture], Counter[str]]:
    """Also counts the images left out, by folder."""
    files = list_files(root).images
    if len(files) > MOST_PICTURES:
        raise BadInput(f"{root} holds more than the limit of {MOST_PICTURES:,} images.")
    _check_filled(root, files)
    found = []
    unused: Counter[str] = Counter()
    for file in files:
        *folders, _ = file.split("/")
        if meaning := _meaning(folders):
            found.append((root / file, meaning))
        else:
            unused[folders[-1] if folders else "."] += 1
    _check_roles(root, {meaning.role for _, meaning in found})
    # A class that recurs in enough folders to be split by them is sorted by coil first.
    places = Counter(role for role, _ in {(meaning.role, fold(meaning.above)) for _, meaning in found})
    batches = [
        meaning.below or (meaning.above if places[meaning.role] >= len(SPLITS) else "")
        for _, meaning in found
    ]
    # One spelling for each batch: `marks/Coil 1` and `backgrounds/coil 1` must share a split.
    spellings = {fold(batch): batch for batch in sorted(batches)}
    pictures = [
        Picture(path, _digest(path), meaning.role, batch=spellings[fold(batch)])
        for (path, meaning), batch in zip(found, batches, strict=True)
    ]
    return in_order(pictures), unused


def in_order(pictures: Iterable[Picture]) -> list[Picture]:
    """An order that the files' names don't change."""
    return sorted(pictures, key=lambda each: (each.digest, each.role, each.split, each.batch))


def _meaning(folders: list[str]) -> Meaning | None:
    """The innermost class name counts, since a set may be so named."""
    named = [depth for depth, folder in enumerate(folders) if name_key(folder) in ROLE_OF]
    if not named:
        return None
    above = "/".join(folder for folder in folders[: named[-1]] if not _is_structure(folder))
    below = next((folder for folder in folders[named[-1] + 1 :] if not _is_structure(folder)), "")
    return Meaning(ROLE_OF[name_key(folders[named[-1]])], above, below)


def _is_structure(folder: str) -> bool:
    return bool(split_named(folder)) or name_key(folder) == "images"


def _digest(path: Path) -> str:
    try:
        return hash_file(path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read ({error.strerror}).") from None


def _check_filled(root: Path, files: list[str]) -> None:
    filled = {
        parent for folder in {Path(file).parent for file in files} for parent in (folder, *folder.parents)
    }
    for folder in sorted(path.relative_to(root) for path in root.glob("**/")):
        hidden = any(part.startswith(CLUTTER) for part in folder.parts)
        if name_key(folder.name) in ROLE_OF and folder not in filled and not hidden:
            raise BadInput(
                f"The class folder {root / folder} is empty: it holds no JPEG, PNG, BMP or TIFF image."
            )


def _check_roles(root: Path, roles: set[str]) -> None:
    if not roles:
        raise BadInput(f"{root} holds nothing for the periodic suite. It needs {LAYOUT}.")
    for pair in (TILE_ROLES, STRIP_ROLES):
        for present, partner in (pair, pair[::-1]):
            if present in roles and partner not in roles:
                raise BadInput(f"{root} has a folder `{present}` but no `{partner}`. It needs {LAYOUT}.")
