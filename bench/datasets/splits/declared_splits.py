"""The split that comes with a data set: in a table, the labels, lists, data.yaml or folder names."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bench.core.errors import BadInput
from bench.core.tables import read_table
from bench.core.text import read_text
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.box_table import IMAGE, OPTIONAL
from bench.datasets.reading.formats.yolo import data_yamls
from bench.datasets.reading.listing import Finder, Listing, fold, folder_of, stem
from bench.datasets.splits.part_names import PARTS, TRAINVAL, is_split_table, split_named

# An image that is claimed twice stays out of training.
PRECEDENCE = (TRAINVAL, "train", "val", "test")
Claims = Iterable[tuple[str, str]]


class SplitRow(NamedTuple):
    image: str
    split: str
    group: str


def read_split_table(path: Path) -> list[SplitRow]:
    table = read_table(path, {"image": IMAGE, "split": OPTIONAL["split"]}, {"group": OPTIONAL["group"]})
    rows = []
    for row, (image, name, group) in enumerate(zip(*map(table.text, SplitRow._fields), strict=True)):
        if not (part := split_named(name)):
            raise BadInput(f"{table.where(row)}: the split must be train, val or test, not '{name}'.")
        rows.append(SplitRow(image, part, group))
    return rows


def tabled_splits(
    listing: Listing, finder: Finder, path: Path | None, problems: Problems
) -> tuple[dict[str, str], dict[str, str]]:
    """Each image's part and its group, from the card's table or split.csv."""
    path = path or next((listing.root / f for f in listing.ending(".csv", ".tsv") if is_split_table(f)), None)
    parts: dict[str, str] = {}
    groups = {}
    for row in read_split_table(path) if path else ():
        images = finder.find(row.image)
        if not images:
            problems.warn("listed_but_missing", f"{path}: there is no image '{row.image}'.")
        for image in images:
            groups[image] = row.group
            if parts.setdefault(image, row.split) != row.split:
                problems.error(
                    "listed_twice", f"{path}: '{row.image}' is in both {parts[image]} and {row.split}."
                )
    return parts, groups


def listed_splits(listing: Listing, finder: Finder, labels: set[str], problems: Problems) -> dict[str, str]:
    """From train.txt and its kin, wherever they lie."""
    lists = [(file, split_named(stem(file))) for file in listing.ending(".txt") if file not in labels]
    claims = [
        (image, part) for file, part in lists if part for image in _listed(listing, finder, file, problems)
    ]
    return _settle(claims, listing, problems)


def given_splits(
    listing: Listing,
    finder: Finder,
    labels: Mapping[str, list[Annotation]],
    listed: Mapping[str, str],
    problems: Problems,
) -> dict[str, str]:
    """The part of each image that has one. Later sources are the more deliberate, and win."""
    pairs = [(image, annotation) for image, annotations in labels.items() for annotation in annotations]
    sources: list[Mapping[str, str]] = [
        _settle(_named((image, _folder_part(a.source)) for image, a in pairs), listing, problems),
        dict(_named((image, _folder_part(image)) for image in labels)),
        _settle(_named((image, _file_part(a)) for image, a in pairs), listing, problems),
        listed,
    ]
    if pairs[0][1].format == "yolo":
        sources.append(_settle(_yaml_claims(listing, finder, problems), listing, problems))
    sources.append(
        _settle(_named((image, _stated_part(a, listing, problems)) for image, a in pairs), listing, problems)
    )
    labelled = {image for image, _ in pairs}
    parts: dict[str, str] = {}
    for source in sources:
        # A single train.json beside folders train and test does not undo them.
        if len(set(source.values())) > 1 or not labelled <= source.keys() or not parts:
            parts |= {image: part for image, part in source.items() if image in labels}
    return parts


def _named(claims: Iterable[tuple[str, str | None]]) -> Claims:
    return ((image, part) for image, part in claims if part)


def _folder_part(file: str) -> str | None:
    return next(filter(None, map(split_named, reversed(file.split("/")[:-1]))), None)


def _file_part(annotation: Annotation) -> str | None:
    holds_many_images = annotation.format in ("coco", "csv", "cvat", "label_studio")
    return split_named(stem(annotation.source), strict=False) if holds_many_images else None


def _stated_part(annotation: Annotation, listing: Listing, problems: Problems) -> str | None:
    part = split_named(annotation.split)
    if annotation.split and not part and annotation.format == "csv":
        where = listing.show(annotation.source, annotation.place)
        problems.error(
            "bad_label", f"{where}: the split must be train, val or test, not '{annotation.split}'."
        )
    return part


def _settle(claims: Claims, listing: Listing, problems: Problems) -> dict[str, str]:
    claimed: dict[str, set[str]] = {}
    for image, part in claims:
        claimed.setdefault(image, set()).add(part)
    parts = {image: max(names, key=PRECEDENCE.index) for image, names in claimed.items()}
    for image, names in claimed.items():
        if len(names - {TRAINVAL}) > 1 or {TRAINVAL, "test"} <= names:
            message = f"it is listed for {' and '.join(sorted(names))}, and is used for {parts[image]} only."
            problems.warn("listed_twice", f"{listing.show(image)}: {message}")
    return parts


def _listed(listing: Listing, finder: Finder, file: str, problems: Problems) -> Iterator[str]:
    for index, line in enumerate(read_text(listing.root / file).splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        images = finder.find(line, file) or finder.find(line.split()[0], file)
        yield from images
        if not images:
            message = f"there is no image '{line.strip()[:100]}'."
            problems.warn("listed_but_missing", f"{listing.show(file, f'line {index}')}: {message}")


def _yaml_claims(listing: Listing, finder: Finder, problems: Problems) -> Iterator[tuple[str, str]]:
    for file, document in data_yamls(listing).items():
        entries = {PARTS[key]: value for key, value in document.items() if key in PARTS and value}
        for part, value in entries.items():
            if part != "train" and value == entries.get("train"):
                continue  # a way to satisfy a trainer that insists on a validation set
            if part == "val" and value == entries.get("test"):
                continue
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, str):
                    yield from (
                        (image, part) for image in _yaml_images(listing, finder, file, entry, problems)
                    )


def _yaml_images(
    listing: Listing, finder: Finder, file: str, entry: str, problems: Problems
) -> Iterable[str]:
    """Paths in a data.yaml are usually another machine's, so the longest tail that exists here is taken."""
    steps = [step for step in fold(entry).replace("\\", "/").split("/") if step not in ("", ".", "..")]
    for start in range(len(steps)):
        tail = "/" + "/".join(steps[start:])
        if (
            start
            and not any(split_named(step, strict=False) for step in steps[start:])
            and any(split_named(step, strict=False) for step in steps)
        ):
            break  # `test/images` is absent; every other part has an `images` too
        if lists := [text for text in listing.ending(".txt") if f"/{fold(text)}".endswith(tail)]:
            return _listed(listing, finder, lists[0], problems)
        if images := [image for image in listing.images if f"{tail}/" in f"/{fold(folder_of(image))}/"]:
            return images
    if steps:
        problems.warn("listed_but_missing", f"{listing.show(file)}: there are no images at '{entry}'.")
    return []
