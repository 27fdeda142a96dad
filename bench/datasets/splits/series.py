"""Numbered series in file names, such as A17_001.png, which are taken for coils where none is named."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from bench.core.text import name_key
from bench.datasets.reading.listing import fold, folder_of, original_stems
from bench.datasets.splits.part_names import split_named

# Fewer cannot be split near 70/10/20, and are more often cameras or naming habits than coils.
FEWEST_SERIES = 5
LEAST_SHARE_OF_IMAGES = 0.5
# Series are the classes if most have a class of their own, which is in most of their images.
LEAST_PURITY = 0.6
LEAST_SHARE_OF_CLASSES = 0.75
COUNTER = re.compile(r"(?:f|fr|frame|img|image|pic|no|nr)?\d+")
CAMERA = re.compile(r"cam(?:era)?[\W_]?\d{1,2}(?!\d)|(?<![a-z])(?:top|bottom|upper|lower)(?![a-z])")
NO_NAME = frozenset(
    {"img", "image", "images", "dsc", "frame", "pic", "photo", "scan", "sample", "screenshot"}
)


def numbered_series(files: Sequence[str], classes: Sequence[Collection[str]]) -> list[str] | None:
    """Each file's series, or "" for a file in none. None unless there are many, and they are not the classes.

    `classes` holds the names of the classes in each image.
    """
    class_keys = {name_key(name) for names in classes for name in names}
    words = list(map(_words, original_stems(files)))
    for series in _readings(words):
        if found := _if_coils([_joined(own, class_keys) for own in series], classes):
            return found
    folders = [
        _joined(fold(folder_of(file)).split("/"), class_keys) if any(map(str.isdigit, "".join(own))) else ""
        for file, own in zip(files, words, strict=True)
    ]
    return _if_coils(folders, classes)


def completed_coils(files: Sequence[str], coils: Sequence[str]) -> list[str]:
    """A clean image often has no row, and so no coil. It gets that of its series, if the series has one."""
    completed = list(coils)
    if all(coils) or not any(coils):
        return completed
    for series in _readings(list(map(_words, original_stems(files)))):
        names = [(folder_of(file), *own) for file, own in zip(files, series, strict=True)]
        known = {(name, coil) for name, coil in zip(names, coils, strict=True) if coil}
        # A series without a number in it, such as `pit`, may be anything.
        if len(by_name := dict(known)) == len(known) > 1 and all(
            re.search(r"\d", "".join(n)) for n in by_name
        ):
            completed = [coil or by_name.get(name, "") for name, coil in zip(names, completed, strict=True)]
    return completed


def _readings(words: list[list[str]]) -> Iterator[list[list[str]]]:
    """The words of each file's series, by one habit of naming after another."""
    return (list(map(series_of, words)) for series_of in (_up_to_id, _without_counter, _up_to_first_number))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", CAMERA.sub("_", fold(name)))


def _up_to_id(words: list[str]) -> list[str]:
    """A17 of A17_001_3, whose frames were cut into tiles."""
    ids = [place for place, word in enumerate(words) if not word.isalpha() and not COUNTER.fullmatch(word)]
    return words[: ids[-1] + 1] if ids and any(map(COUNTER.fullmatch, words[ids[-1] + 1 :])) else []


def _without_counter(words: list[str]) -> list[str]:
    """4711 of 4711_001, A17 of 001_A17, and `north` of north12."""
    if counters := [place for place, word in enumerate(words) if COUNTER.fullmatch(word)]:
        return words[: counters[-1]] + words[counters[-1] + 1 :]
    glued = re.fullmatch(r"(.*\D)\d+", words[-1]) if words else None
    return [*words[:-1], glued[1]] if glued else []


def _up_to_first_number(words: list[str]) -> list[str]:
    """A17 of A17_001_x640_y0, and 4711 of 4711_001_120455, which ends with the time."""
    first = next((place for place, word in enumerate(words) if not word.isalpha()), len(words))
    return words[: first + 1] if any(map(COUNTER.fullmatch, words[first + 1 :])) else []


def _joined(words: Iterable[str], class_keys: set[str]) -> str:
    """Less the words that do not tell one coil from another: pit_A17 and dent_A17 are one series."""
    text = "_".join(word for word in words if word not in NO_NAME and not split_named(word))
    named = [word for word in text.split("_") if word.isdigit() or name_key(word) not in class_keys]
    return "" if not text.isdigit() and name_key(text) in class_keys else "_".join(named)


def _if_coils(names: list[str], classes: Sequence[Collection[str]]) -> list[str] | None:
    sizes = {name: size for name, size in Counter(names).items() if name and size > 1}
    if len(sizes) < FEWEST_SERIES or sum(sizes.values()) < LEAST_SHARE_OF_IMAGES * len(names):
        return None
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for name, own in zip(names, classes, strict=True):
        seen[name].update(sorted(own) or [""])
    commonest = [seen[name].most_common(1)[0] for name in sizes]
    own_class = {
        each
        for (each, count), size in zip(commonest, sizes.values(), strict=True)
        if count >= LEAST_PURITY * size
    }
    if len(own_class) >= LEAST_SHARE_OF_CLASSES * len(sizes):
        return None
    return [name if name in sizes else "" for name in names]
