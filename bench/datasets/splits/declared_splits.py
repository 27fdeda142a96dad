"""The split that comes with a data set: in a table, the labels, lists, data.yaml or folder names."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.core.tables import TABLE_SUFFIXES, read_table
from bench.core.text import read_text
from bench.datasets.locating import use_path
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.box_table import IMAGE, OPTIONAL, report_unused_columns
from bench.datasets.reading.formats.yolo import data_yamls
from bench.datasets.reading.listing import Finder, Listing, fold, folder_of, stem
from bench.datasets.splits.part_names import (
    OMITTED,
    PARTS,
    TRAINVAL,
    folder_part,
    is_split_table,
    list_part,
    split_named,
)

# An image that is claimed twice stays out of training.
PRECEDENCE = (TRAINVAL, "train", "val", "test")
Claims = Iterable[tuple[str, str]]


class SplitRow(NamedTuple):
    image: str
    split: str
    group: str


class Declaration(NamedTuple):
    """What one kind of file says about the parts."""

    source: str
    parts: Mapping[str, str]
    scope: Container[str]
    """The images that it could have named."""


def read_split_table(path: Path, problems: Problems) -> list[SplitRow]:
    # A kept split serves as a table, and its last two columns are no cause for a warning.
    optional = {"group": OPTIONAL["group"], "pixels": (), "given": ()}
    table = read_table(path, {"image": IMAGE, "split": OPTIONAL["split"]}, optional)
    report_unused_columns(table, problems)
    rows = []
    for row, (image, name, group) in enumerate(zip(*map(table.text, SplitRow._fields), strict=True)):
        if not (part := split_named(name) if name else OMITTED):
            raise BadInput(f"{table.where(row)}: the split must be train, val or test, not '{name}'.")
        rows.append(SplitRow(image, part, group))
    return rows


def tabled_splits(
    listing: Listing, finder: Finder, path: Path | None, problems: Problems
) -> tuple[dict[str, str], dict[str, str]]:
    """Each image's part and its group, from the card's table or split.csv."""
    path = path or next(
        (listing.root / f for f in listing.ending(*TABLE_SUFFIXES) if is_split_table(f)), None
    )
    use_path(listing, path, "split")
    parts: dict[str, str] = {}
    groups = {}
    for row in (rows := read_split_table(path, problems) if path else []):
        images = finder.find(row.image)
        if not images:
            problems.warn("listed_but_missing", f"{path}: there is no image '{row.image}'.")
        for image in images:
            groups[image] = row.group
            if parts.setdefault(image, row.split) != row.split:
                problems.error(
                    "listed_twice", f"{path}: '{row.image}' is in both {parts[image]} and {row.split}."
                )
    if rows and not parts:
        problems.error(
            "no_split", f"{path}: it names none of the images, which are like {listing.images[0]}."
        )
    return {image: part for image, part in parts.items() if part != OMITTED}, groups


def listed_splits(listing: Listing, finder: Finder, labels: set[str], problems: Problems) -> dict[str, str]:
    """From train.txt and its kin, wherever they lie."""
    lists = {file: part for file, part in _lists(listing).items() if file not in labels}
    named = {file: list(_listed(listing, finder, file, problems)) for file in lists}
    parts = _settle(((image, lists[file]) for file in lists for image in named[file]), listing, problems)
    # Without a training list that fits, the rest is trained on, whichever part it was meant for.
    if "train" not in map(_plain, parts.values()) and (rest := set(listing.images) - parts.keys()):
        for file in lists:
            if not named[file] and read_text(listing.root / file).strip() and not all(map(folder_part, rest)):
                problems.error(
                    "no_split",
                    f"{listing.show(file)}: it names none of the images, which are like {min(rest)}.",
                )
    return parts


def given_splits(
    listing: Listing,
    finder: Finder,
    labels: Mapping[str, list[Annotation]],
    listed: Mapping[str, str],
    problems: Problems,
    tabled: Mapping[str, str],
) -> dict[str, str]:
    """The part of each image, which is OMITTED where a split that has a training part does not name it.

    The most deliberate source that names a part decides all of it. Others only add the parts that it lacks.
    """
    pairs = [(image, annotation) for image, annotations in labels.items() for annotation in annotations]
    labelled = {image for image, _ in pairs}
    parts = _parts_by_name(listing, labels, problems)
    # A lone train.csv or train folder, as in a competition's download, is a name and no split.
    declared = not set(parts.values()) <= {"train", TRAINVAL}
    stated = _settle(
        _named((image, _stated_part(a, listing, problems)) for image, a in pairs), listing, problems
    )
    yamls = {}
    with suppress(BadInput):  # beside other labels than YOLO's, it may be any YAML file
        yamls = data_yamls(listing)
    in_yaml = _settle(_yaml_claims(listing, finder, yamls, problems), listing, problems)
    stating = sorted({annotation.source for _, annotation in pairs if annotation.split})
    declarations = [
        Declaration(", ".join(map(listing.show, _lists(listing))), listed, labels),
        Declaration(", ".join(map(listing.show, yamls)), in_yaml, labels),
        Declaration(f"{', '.join(map(listing.show, stating))}, its split column", stated, labelled),
    ]
    # A training list of all the images, as some exports write, does not undo the folders.
    void = [each for each in declarations if declared and _is_void(each.parts, labelled, "train")]
    for declaration in (
        *(each for each in declarations if each not in void),
        Declaration("", tabled, labels),
    ):
        if named := set(map(_plain, declaration.parts.values())):
            declared = True
            parts = {
                image: part
                for image, part in parts.items()
                if _plain(part) not in named or image not in declaration.scope
            } | dict(declaration.parts)
    _report_overruled(declarations, parts, problems)
    if declared and "train" in map(_plain, parts.values()):
        return {image: parts.get(image, OMITTED) for image in labels}
    return {image: part for image, part in parts.items() if image in labels}


def _parts_by_name(
    listing: Listing, labels: Mapping[str, list[Annotation]], problems: Problems
) -> dict[str, str]:
    """From the labels' folders, then the images' folders, then the names of label files. The later win."""
    pairs = [(image, annotation) for image, annotations in labels.items() for annotation in annotations]
    parts: dict[str, str] = {}
    for source in (
        _settle(_named((image, folder_part(a.source)) for image, a in pairs), listing, problems),
        dict(_named((image, folder_part(image)) for image in labels)),
        _settle(_named((image, _file_part(a)) for image, a in pairs), listing, problems),
    ):
        if not (parts and _is_void(source, {image for image, _ in pairs}, *SPLITS)):
            parts |= source
    return parts


def _is_void(parts: Mapping[str, str], labelled: set[str], *among: str) -> bool:
    """Whether it puts every labelled image in one and the same of these parts."""
    named = set(map(_plain, parts.values()))
    return len(named) == 1 and named <= set(among) and set() < labelled <= parts.keys()


def _plain(part: str) -> str:
    return "train" if part == TRAINVAL else part


def _report_overruled(declarations: list[Declaration], parts: Mapping[str, str], problems: Problems) -> None:
    for source, claimed, _ in declarations:
        lost = [
            image
            for image, part in claimed.items()
            if parts.get(image) not in (("train", "val", TRAINVAL) if part == TRAINVAL else (part,))
        ]
        if lost:
            message = f"another split outranks it, and differs on {len(lost):,} images, such as {lost[0]}."
            problems.warn("split_overruled", f"{source}: {message}")


def _lists(listing: Listing) -> dict[str, str]:
    return dict(_named((file, list_part(file)) for file in listing.others))


def _named(claims: Iterable[tuple[str, str | None]]) -> Claims:
    return ((image, part) for image, part in claims if part)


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
    listing.use(file)
    for index, line in enumerate(read_text(listing.root / file).splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        images = finder.find(line, file) or finder.find(line.split()[0], file)
        yield from images
        if not images:
            message = f"there is no image '{line.strip()[:100]}'."
            problems.warn("listed_but_missing", f"{listing.show(file, f'line {index}')}: {message}")


def _yaml_claims(
    listing: Listing, finder: Finder, yamls: Mapping[str, Mapping[str, Any]], problems: Problems
) -> Iterator[tuple[str, str]]:
    for file, document in yamls.items():
        entries = {PARTS[key]: value for key, value in document.items() if key in PARTS and value}
        for part, value in entries.items():
            if part != "train" and value == entries.get("train"):
                continue  # a way to satisfy a trainer that insists on a validation set
            if part == "val" and value == entries.get("test"):
                continue
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, str):
                    listing.use(file)
                    yield from (
                        (image, part) for image in _yaml_images(listing, finder, file, entry, problems)
                    )


def _yaml_images(
    listing: Listing, finder: Finder, file: str, entry: str, problems: Problems
) -> Iterable[str]:
    """Paths in a data.yaml are usually another machine's, so the longest tail that exists here is taken."""
    steps = [step for step in fold(entry).replace("\\", "/").split("/") if step not in ("", ".", "..")]
    beside = f"/{fold(folder_of(file))}".rstrip("/")
    # The tail keeps its part's name: where `test/images` is absent, every other part has an `images` too.
    named = [place for place, step in enumerate(steps) if split_named(step, strict=False)]
    for start in range(named[-1] + 1 if named else len(steps)):
        tail = "/" + "/".join(steps[start:])
        lists = [text for text in listing.ending(".txt") if f"/{fold(text)}".endswith(tail)]
        if lists := _nearest(lists, beside + tail):
            return _listed(listing, finder, lists[0], problems)
        images = [image for image in listing.images if f"{tail}/" in f"/{fold(folder_of(image))}/"]
        if images := _nearest(images, f"{beside}{tail}/"):
            return images
    if steps:
        problems.warn("listed_but_missing", f"{listing.show(file)}: there are no images at '{entry}'.")
    return []


def _nearest(files: list[str], place: str) -> list[str]:
    """`images/train` beside the data.yaml is meant, and not `backup/images/train` too."""
    return [file for file in files if f"/{fold(file)}".startswith(place)] or files
