"""Finding out which format a folder's labels are in, by their content."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, get_args

from bench.cards.datasets import DatasetCard, Format
from bench.core.errors import BadInput
from bench.core.tables import TABLE_SUFFIXES
from bench.core.text import read_bytes
from bench.datasets.problems import Problems
from bench.datasets.reading.accounting import may_hold_labels, unused_files
from bench.datasets.reading.formats.annotation import Annotation, is_clean_folder, is_named_clean
from bench.datasets.reading.formats.box_table import NOT_USED, read_box_tables
from bench.datasets.reading.formats.coco import is_coco, read_coco
from bench.datasets.reading.formats.cvat import read_cvat
from bench.datasets.reading.formats.deeppcb import read_deeppcb
from bench.datasets.reading.formats.documents import parse_json, parse_xml
from bench.datasets.reading.formats.label_studio import is_label_studio, read_label_studio
from bench.datasets.reading.formats.labelme import is_labelme, read_labelme
from bench.datasets.reading.formats.mask_images import Masks, read_masks
from bench.datasets.reading.formats.voc import likely_first_pixel, read_voc
from bench.datasets.reading.formats.yolo import name_lists, read_yolo
from bench.datasets.reading.listing import Finder, Listing, base_name
from bench.datasets.splits.part_names import is_split_table

Reader = Callable[[Problems], Iterable[Annotation]]
LABEL_STUDIO_BRUSH = re.compile(r"task-\d+-annotation-\d+-by-")


class Labels(NamedTuple):
    annotations: list[Annotation]
    marked_elsewhere: dict[str, str]
    """Images that have a defect in a format that is not used, and the file that says so."""


def read_labels(
    listing: Listing, masks: Masks, finder: Finder, card: DatasetCard, problems: Problems
) -> Labels:
    """The labels in the card's format, else in the one that covers the most images."""
    readers: dict[tuple[Format, ...], Reader] = {
        ("voc", "cvat"): partial(_read_xml_files, listing),
        ("coco", "labelme", "label_studio"): partial(_read_json_files, listing),
        ("yolo",): partial(read_yolo, listing, finder, bool(card.class_numbers)),
        ("csv",): partial(_read_tables, listing, card),
        ("deeppcb",): partial(read_deeppcb, listing),
        ("mask",): partial(read_masks, listing, masks, card),
    }
    found: dict[Format, list[Annotation]] = defaultdict(list)
    faults = {formats: Problems() for formats in readers}
    for formats, own in faults.items():
        with own.collecting("bad_label"):
            for annotation in readers[formats](own):
                found[annotation.format].append(annotation)
    one_file = card.path is not None and card.path.is_file()
    usable = [name for name in get_args(Format) if name in found and card.format in (None, name)]
    if not (usable := [name for name in usable if name != "mask" or not one_file]):
        causes = [p for formats, own in faults.items() if card.format in (None, *formats) for p in own]
        raise _no_labels(listing, card, [p.message for p in sorted(causes, key=lambda p: p.severity)])
    covered = {name: _covered(own, finder) for name, own in found.items() if len(found) > 1}
    chosen = usable[0] if len(usable) == 1 else _fullest(usable, covered)
    _report_other_formats(listing, chosen, found, covered, faults, problems)
    for annotation in found[chosen]:
        for file in (annotation.source, *annotation.more_sources):
            listing.use(file, "labels")
    for file in name_lists(listing) if chosen == "yolo" else ():
        listing.use(file, "class names")
    if chosen == "voc":
        _settle_first_pixel(found[chosen], card)
    others = (entry for name, own in covered.items() if name != chosen for entry in own.items())
    return Labels(found[chosen], {image: other.source for image, other in others if other.marks_a_defect})


def _covered(annotations: list[Annotation], finder: Finder) -> dict[str, Annotation]:
    found = ((next(filter(None, entry.images(finder)), None), entry) for entry in annotations)
    return {images[0]: annotation for images, annotation in found if images}


def _fullest(usable: list[Format], covered: dict[Format, dict[str, Annotation]]) -> Format:
    """Boxes that somebody drew outrank those of masks, so an empty mask does not count."""
    return max(usable, key=lambda name: sum(name != "mask" or bool(a.boxes) for a in covered[name].values()))


def _report_other_formats(
    listing: Listing,
    chosen: Format,
    found: dict[Format, list[Annotation]],
    covered: dict[Format, dict[str, Annotation]],
    faults: dict[tuple[Format, ...], Problems],
    problems: Problems,
) -> None:
    for other in sorted(found.keys() - {chosen}):
        listing.set_aside.update(annotation.source for annotation in found[other])
        problems.warn(
            "unused_labels",
            f"{listing.show(found[other][0].source)}: {other} labels for {len(covered[other])} images are "
            f"unused, as {chosen} labels cover {len(covered[chosen])}. "
            f'To choose, set format = "{other}" in the card.',
        )
    for formats, own in faults.items():
        if chosen in formats:
            problems.extend(own)
            continue
        if own.errors:
            problems.warn("unused_labels", f"{own.errors[0].message} The {chosen} labels are used.")
        problems.extend(problem for problem in own if problem.message.endswith(NOT_USED))


def _unless_empty(annotations: Iterable[Annotation]) -> list[Annotation]:
    """A file for many images that marks nothing at all is a task that was exported before it was begun."""
    annotations = list(annotations)
    if not any(entry.boxes or is_named_clean(entry.source) for entry in annotations):
        for entry in annotations:
            entry.unseen = entry.unseen or f"{entry.source} has no box at all, so nobody may have begun it"
    return annotations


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
                yield from _unless_empty(
                    read_coco(document, path, file, problems, split_masks=True).images.values()
                )
            elif is_labelme(document):
                yield read_labelme(document, listing, file, problems)
            elif is_label_studio(document):
                yield from read_label_studio(document, listing, file, problems)


def _read_tables(listing: Listing, card: DatasetCard, problems: Problems) -> list[Annotation]:
    split = card.split and card.split.resolve()
    files = [
        file
        for file in listing.ending(*TABLE_SUFFIXES)
        if not is_split_table(base_name(file)) and (listing.root / file).resolve() != split
    ]
    return read_box_tables(listing, files, card.first_pixel or 0, problems)


def _no_labels(listing: Listing, card: DatasetCard, causes: list[str]) -> BadInput:
    if causes:
        return BadInput(causes[0].removesuffix(f" {NOT_USED}"))
    wanted = card.format or "Pascal VOC, COCO, YOLO, LabelMe, CVAT, Label Studio, CSV or mask"
    if any(LABEL_STUDIO_BRUSH.match(base_name(file)) for file in (*listing.images, *listing.label_like)):
        advice = "Label Studio's PNG and NumPy brushes do not name their images. Export its JSON instead."
    elif unread := [file for file in unused_files(listing) if may_hold_labels(file)]:
        advice = f"{unread[0]} holds none that can be read. Export COCO, or Label Studio's full JSON."
    elif any(is_clean_folder(name) for image in listing.images for name in image.split("/")[:-1]):
        advice = "Images that are only sorted into good and defective serve `bench run --suite anomaly`."
    else:
        advice = (
            "Masks are named as their images, in a folder such as `masks` or with a suffix such as `_mask`."
        )
    return BadInput(
        f"{listing.root} has {len(listing.images):,} images, but no {wanted} labels for them. {advice}"
    )
