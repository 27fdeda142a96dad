"""YOLO: a text file for each image, with class numbers that data.yaml or classes.txt turns into names."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from bench.core.errors import BadInput
from bench.core.text import read_bytes, read_text
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation, Corners, bounds, number
from bench.datasets.reading.formats.deeppcb import deeppcb_labels
from bench.datasets.reading.formats.documents import parse_yaml
from bench.datasets.reading.formats.label_studio import NOT_ANNOTATED
from bench.datasets.reading.formats.lines import read_lines
from bench.datasets.reading.listing import Finder, Listing, base_name, common_steps, folder_of, stem, suffix

NAME_LISTS = ("classes", "_classes", "labels", "names", "class_names", "predefined_classes")
# Rounding and careless tools put a box a little outside its image. Far outside, the numbers are pixels.
LARGEST_FRACTION = 2
BOX_LINE = re.compile(rb"\W*\S+(?:[ \t,;]+[-+]?\.?\d[\d.eE+-]*){4}|(?:\xef\xbb\xbf)?\s*\Z")
# As Label Studio names an upload, and unlike a UUID.
UPLOADED_NAME = re.compile(r"(?=\d*[a-f])[0-9a-f]{8}(?:-|__)(?![0-9a-f]{4}-[0-9a-f]{4}-).+")


def read_yolo(listing: Listing, finder: Finder, numbered: bool, problems: Problems) -> Iterator[Annotation]:
    """With `numbered`, a card names the classes by their numbers, so no list of names is needed."""
    files = _label_files(listing, finder)
    lists = name_lists(listing) if files else {}
    if files and not lists and not numbered:
        raise BadInput(
            f"{listing.root}: the YOLO labels have class numbers, but nothing names them. "
            "Add a classes.txt with one name on each line, or a data.yaml with `names`."
        )
    names_for = cache(partial(_nearest_names, listing, lists))
    exports = _label_studio_exports(listing) if files else ()
    uploads = {folder_of(file) for file in files if UPLOADED_NAME.fullmatch(stem(file))}
    for file in files:
        boxes = read_lines(listing, file, partial(_parse, names_for(folder_of(file))), problems)
        uploaded = file.startswith(exports) or folder_of(file) in uploads
        yield Annotation(
            "yolo", file, [stem(file)], boxes, fractions=True, unseen=NOT_ANNOTATED if uploaded else ""
        )


def _label_studio_exports(listing: Listing) -> tuple[str, ...]:
    """The folder of each, which has a notes.json."""
    notes = [file for file in listing.label_like if base_name(file).lower() == "notes.json"]
    return tuple(
        file[: -len("notes.json")] for file in notes if "Label Studio" in read_text(listing.root / file)
    )


def data_yamls(listing: Listing) -> dict[str, dict[str, Any]]:
    documents = {file: parse_yaml(listing.root / file) for file in listing.ending(".yaml", ".yml")}
    return {file: document for file, document in documents.items() if "names" in document}


def _label_files(listing: Listing, finder: Finder) -> list[str]:
    """Text files named like an image, and the orphans beside them or under `labels`."""
    files = sorted(set(listing.ending(".txt")) - set(deeppcb_labels(listing)))
    paired = {file for file in files if finder.find(stem(file), file)}
    folders = {folder_of(file) for file in paired}
    if paired:
        folders |= {folder_of(file) for file in files if "labels" in file.lower().split("/")}
    return [f for f in files if f in paired or (folder_of(f) in folders and _starts_with_a_box(listing, f))]


def _starts_with_a_box(listing: Listing, file: str) -> bool:
    """Or is empty, unlike a list of names or images, or a README."""
    return bool(BOX_LINE.match(read_bytes(listing.root / file)))


def name_lists(listing: Listing) -> dict[str, dict[int, str]]:
    if yamls := data_yamls(listing):
        return {file: _yaml_names(listing.show(file), document) for file, document in yamls.items()}
    files = [file for file in listing.ending(".txt") if stem(file).lower() in NAME_LISTS]
    lists = {}
    for file in files + listing.ending(".names", ".labels"):
        lines = [line.strip() for line in read_text(listing.root / file).splitlines()]
        lists[file] = dict(enumerate(line for line in lines if line and not line.startswith("# ")))
    return lists


def _yaml_names(where: str, document: dict[str, Any]) -> dict[int, str]:
    if "kpt_shape" in document:
        raise BadInput(f"{where}: these labels hold keypoints. Export them as boxes or polygons.")
    names = document["names"]
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        key.isdecimal() and isinstance(name, str) and name.strip() for key, name in names.items()
    ):
        raise BadInput(f"{where}: `names` must be a list of class names, or numbers with their names.")
    if document.get("nc", str(len(names))) != str(len(names)):
        raise BadInput(f"{where}: `nc` does not equal the {len(names)} entries of `names`.")
    return {int(key): name.strip() for key, name in names.items()}


def _nearest_names(listing: Listing, lists: dict[str, dict[int, str]], folder: str) -> dict[int, str] | None:
    """labelImg leaves a classes.txt in each folder, and their orders can differ."""

    def nearness(file: str) -> tuple[int, bool, bool]:
        own = file.split("/")[:-1]
        shared = common_steps(own, folder.split("/"))
        return shared, shared == len(own), not base_name(file).startswith("predefined")

    if not lists:
        return None
    first = max(lists, key=nearness)
    for other, names in lists.items():
        if nearness(other) == nearness(first) and names != lists[first]:
            fix = "Give the right one as the path." if suffix(first) in (".yaml", ".yml") else "Keep one."
            raise BadInput(f"{listing.show(first)} and {listing.show(other)} list different classes. {fix}")
    return lists[first]


def _parse(names: dict[int, str] | None, fields: list[str]) -> tuple[str, Corners]:
    if len(fields) < 5 or len(fields) % 2 == 0:
        raise ValueError(f"it has {len(fields)} values, where `class x_centre y_centre width height` has 5")
    index = number(fields[0], "the class")
    if index % 1 or (names is not None and index not in names):
        raise ValueError(f"class {fields[0]} is not among the {len(names or ())} names, which count from 0")
    values = [number(field, "a coordinate") for field in fields[1:]]
    if max(values) > LARGEST_FRACTION:
        raise ValueError("YOLO coordinates are fractions of the image, from 0 to 1, not pixels")
    name = str(int(index)) if names is None else names[int(index)]
    if len(values) > 4:
        return name, bounds(values[::2], values[1::2])
    x, y, width, height = values
    return name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
