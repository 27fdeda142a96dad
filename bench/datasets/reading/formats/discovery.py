"""Finding out which format a folder's labels are in, by their content."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import get_args

from bench.cards.datasets import DatasetCard, Format
from bench.core.errors import BadInput
from bench.core.text import read_bytes
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.box_table import NOT_USED, read_box_tables
from bench.datasets.reading.formats.coco import is_coco, read_coco
from bench.datasets.reading.formats.cvat import read_cvat
from bench.datasets.reading.formats.deeppcb import read_deeppcb
from bench.datasets.reading.formats.documents import parse_json, parse_xml
from bench.datasets.reading.formats.label_studio import is_label_studio, read_label_studio
from bench.datasets.reading.formats.labelme import is_labelme, read_labelme
from bench.datasets.reading.formats.voc import likely_first_pixel, read_voc
from bench.datasets.reading.formats.yolo import read_yolo
from bench.datasets.reading.listing import Finder, Listing
from bench.datasets.splits.part_names import is_split_table

Reader = Callable[[Problems], Iterable[Annotation]]


def read_labels(listing: Listing, finder: Finder, card: DatasetCard, problems: Problems) -> list[Annotation]:
    """The labels in the card's format, else in the one that covers the most images."""
    numbered = any(alias.isdecimal() for aliases in card.classes.values() for alias in aliases)
    readers: dict[tuple[Format, ...], Reader] = {
        ("voc", "cvat"): partial(_read_xml_files, listing),
        ("coco", "labelme", "label_studio"): partial(_read_json_files, listing),
        ("yolo",): partial(read_yolo, listing, finder, numbered),
        ("csv",): partial(_read_tables, listing, card),
        ("deeppcb",): partial(read_deeppcb, listing),
    }
    found: dict[Format, list[Annotation]] = defaultdict(list)
    faults = {formats: Problems() for formats in readers if card.format in (None, *formats)}
    for formats, own in faults.items():
        with own.collecting("bad_label"):
            for annotation in readers[formats](own):
                if card.format in (None, annotation.format):
                    found[annotation.format].append(annotation)
    if not found:
        raise _no_labels(listing, card, [problem.message for own in faults.values() for problem in own])
    chosen = _fullest(listing, found, finder, problems)
    for formats, own in faults.items():
        if chosen in formats:
            problems.extend(own)
        elif own.errors:
            problems.warn("unused_labels", f"{own.errors[0].message} The {chosen} labels are used.")
    if chosen == "voc":
        _settle_first_pixel(found[chosen], card)
    return found[chosen]


def _fullest(
    listing: Listing, found: dict[Format, list[Annotation]], finder: Finder, problems: Problems
) -> Format:
    if len(found) == 1:
        return next(iter(found))
    counts = {name: _count_images(found[name], finder) for name in get_args(Format) if name in found}
    chosen: Format = max(counts, key=counts.__getitem__)
    for other in sorted(counts.keys() - {chosen}):
        problems.warn(
            "unused_labels",
            f"{listing.show(found[other][0].source)}: {other} labels for {counts[other]} images are unused, "
            f'as {chosen} labels cover {counts[chosen]}. To choose, set format = "{other}" in the card.',
        )
    return chosen


def _count_images(annotations: list[Annotation], finder: Finder) -> int:
    found = (next(filter(None, annotation.images(finder)), None) for annotation in annotations)
    return len({images[0] for images in found if images})


def _settle_first_pixel(annotations: list[Annotation], card: DatasetCard) -> None:
    silent = [annotation for annotation in annotations if annotation.first_pixel is None]
    first_pixel = likely_first_pixel(silent) if card.first_pixel is None else card.first_pixel
    for annotation in silent:
        annotation.first_pixel = first_pixel


def _read_xml_files(listing: Listing, problems: Problems) -> Iterator[Annotation]:
    for file in listing.ending(".xml"):
        with problems.collecting("bad_label"):
            content = read_bytes(path := listing.root / file)
            root = parse_xml(path, content)
            if root.tag == "annotation":
                yield read_voc(root, content, listing, file, problems)
            elif root.tag == "annotations":
                yield from read_cvat(root, listing, file, problems)


def _read_json_files(listing: Listing, problems: Problems) -> Iterator[Annotation]:
    for file in listing.ending(".json"):
        with problems.collecting("bad_label"):
            document = parse_json(path := listing.root / file)
            if is_coco(document):
                yield from read_coco(document, path, file, problems).images.values()
            elif is_labelme(document):
                yield read_labelme(document, listing, file, problems)
            elif is_label_studio(document):
                yield from read_label_studio(document, listing, file, problems)


def _read_tables(listing: Listing, card: DatasetCard, problems: Problems) -> list[Annotation]:
    split = card.split and card.split.resolve()
    files = [
        file
        for file in listing.ending(".csv", ".tsv")
        if not is_split_table(file) and (listing.root / file).resolve() != split
    ]
    return read_box_tables(listing, files, card.first_pixel or 0, problems)


def _no_labels(listing: Listing, card: DatasetCard, causes: list[str]) -> BadInput:
    if causes:
        return BadInput(causes[0].removesuffix(f" {NOT_USED}"))
    wanted = card.format or "Pascal VOC, COCO, YOLO, LabelMe, CVAT, Label Studio or CSV"
    return BadInput(f"{listing.root} has {len(listing.images):,} images, but no {wanted} labels for them.")
