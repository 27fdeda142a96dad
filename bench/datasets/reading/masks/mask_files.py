"""Which image files may be masks, by their names and places, and which image each is for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from bench.datasets.reading.formats.annotation import is_clean_folder
from bench.datasets.reading.listing import fold, folder_of, stem, suffix
from bench.datasets.splits.part_names import FILLERS, PARTS, folder_part, split_named

MASK_WORDS = (
    "mask(?:s|e|en)?|gts?|ground[ _-]?truths?|label(?:s|ids)?|lables?|ann(?:o|ot|otation)?s?|targets?"
    "|seg(?:s|maps?|masks?|mentations?)?|segmentation(?:class|object)\\w*|掩码|掩膜|标签|标注"
)
BREAK = r"(?:[ _-]|(?=\d))"
MASK_FOLDER = re.compile(rf"(?<![a-z])(?:{MASK_WORDS})(?![a-z])")
MASK_NAME = re.compile(
    rf"(.+?)(?:(?:[ _.-]+|(?<=\d))(?:{MASK_WORDS}))+(?:[ _-]?\d{{1,2}})?|(?:mask|gt|label){BREAK}(.+)"
)
IMAGE_NAME = re.compile(rf"(.+?)[ _.-](?:img|image)|(?:img|image){BREAK}(.+)")
PLAIN_WORDS = FILLERS | PARTS.keys() | {"pixel", "pixels", "png", "jpg", "raw", "binary", "dir", "default"}
LOSSLESS = (".png", ".bmp")


def mask_candidates(images: Sequence[str]) -> list[str]:
    """Files that have a namesake which looks less like a mask: by name, by folder or, beside it, by type."""
    candidates = []
    for files in _by_subject(images).values():
        if len(files) > 1:
            least = min(map(_mask_marks, files))
            beside = defaultdict(list)
            for file in files:
                beside[folder_of(file), _mask_marks(file)].append(file)
            for (_, marks), twins in beside.items():
                lossless = [file for file in twins if suffix(file) in LOSSLESS]
                candidates += twins if marks > least else lossless if len(twins) > 1 else []
    return sorted(candidates)


def placed_alike(images: Sequence[str], masks: Sequence[str]) -> dict[str, bool]:
    """Files that are named and placed as the `masks` are, each with whether that alone makes it one."""
    places = {(_mask_marks(mask), suffix(mask), folder_of(mask)) for mask in masks}
    marked = {(marks, ending) for marks, ending, _ in places if any(marks)}
    alike = {}
    for image in images:
        way = _mask_marks(image), suffix(image)
        if (beside := (*way, folder_of(image)) in places) or way in marked:
            alike[image] = beside and way in marked
    return alike


def images_of_masks(masks: Sequence[str], images: Sequence[str]) -> dict[str, list[str]]:
    """For each mask none, one, or several that fit as well. MVTec has a 000.png in every folder."""
    namesakes = _by_subject(images)
    placed = defaultdict(list)
    for subject, files in namesakes.items():
        for image in files:
            placed[subject, telling_folders(folder_of(image))].append(image)
    found = {}
    for mask in masks:
        subject, folders = _subject(mask), telling_folders(folder_of(mask))
        files = placed.get((subject, folders)) or _loosely_placed(namesakes.get(subject, []), folders)
        part = _part(mask)
        found[mask] = [f for f in files if _part(f) == part] or [f for f in files if not (part and _part(f))]
    return found


@lru_cache(maxsize=4096)
def telling_folders(folder: str) -> tuple[str, ...]:
    """Without those such as `images`, `masks` and `train`, which any data set has."""

    def is_telling(name: str) -> bool:
        if split_named(name):
            return False
        return bool(set(re.findall(r"[^\W_]+", MASK_FOLDER.sub(" ", fold(name)))) - PLAIN_WORDS)

    return tuple(filter(is_telling, folder.split("/")))


def _loosely_placed(namesakes: list[str], folders: tuple[str, ...]) -> list[str]:
    """Only one side may be sorted into folders, as with images/a.png and masks/pit/a.png."""
    own = set(map(fold, folders))
    theirs = {image: set(map(fold, telling_folders(folder_of(image)))) for image in namesakes}
    nested = [image for image, other in theirs.items() if other <= own or own <= other]
    lone = len(namesakes) == 1 and not any(map(is_clean_folder, theirs[namesakes[0]]))
    return namesakes if lone else nested


def _by_subject(files: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for file in files:
        groups[_subject(file)].append(file)
    return groups


def _subject(file: str) -> str:
    """The name that an image and its masks share."""
    name = fold(stem(stem(file)))
    for pattern in (MASK_NAME, IMAGE_NAME):
        if found := pattern.fullmatch(name):
            name = stem(found[1] or found[2])
    return name


def _mask_marks(file: str) -> tuple[bool, int]:
    return bool(MASK_NAME.fullmatch(fold(stem(file)))), len(MASK_FOLDER.findall(fold(folder_of(file))))


def _part(file: str) -> str | None:
    return folder_part(file, strict=False)
