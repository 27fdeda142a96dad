"""Which image each label is for, and what becomes of images without one."""

import filecmp
from collections.abc import Collection, Iterable

from bench.cards.datasets import DatasetCard
from bench.core.text import name_key
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.box_table import NO_DEFECT
from bench.datasets.reading.formats.deeppcb import is_template
from bench.datasets.reading.image_facts import Facts
from bench.datasets.reading.listing import Finder, Listing, folder_of, stem

CLEAN_FOLDERS = {name_key(name) + plural for name in NO_DEFECT for plural in ("", "s")}
# These formats have nothing to write for an image without boxes. The others can say "none".
SILENCE_MEANS_CLEAN = ("yolo", "csv")


def pair(
    annotations: Iterable[Annotation], listing: Listing, finder: Finder, problems: Problems
) -> dict[str, list[Annotation]]:
    paired: dict[str, list[Annotation]] = {}
    fallbacks = []
    for annotation in annotations:
        if images := next(annotation.images(finder)):
            _attach(paired, annotation, images, listing, problems)
        else:
            fallbacks.append(annotation)
    taken = set(paired)
    for annotation in fallbacks:
        images = next(filter(None, annotation.images(finder)), [])
        # A stale name inside a copied label must not claim an image that has a label of its own.
        if images and not taken.intersection(images):
            _attach(paired, annotation, images, listing, problems)
        else:
            where = listing.show(annotation.source, annotation.place)
            message = f"there is no image '{annotation.references[0]}', so its boxes are not used."
            problems.warn("orphan_label", f"{where}: {message}")
    return paired


def _attach(
    paired: dict[str, list[Annotation]],
    annotation: Annotation,
    images: list[str],
    listing: Listing,
    problems: Problems,
) -> None:
    first = listing.root / images[0] if len(images) > 1 else None
    if first and not all(filecmp.cmp(first, listing.root / other, shallow=False) for other in images[1:]):
        where = listing.show(annotation.source, annotation.place)
        problems.error("ambiguous_image", f"{where}: it could be for {images[0]} or {images[1]}. Rename one.")
    else:
        paired.setdefault(images[0], []).append(annotation)


def unlabelled_images(
    listing: Listing,
    paired: dict[str, list[Annotation]],
    listed: Collection[str],
    card: DatasetCard,
    problems: Problems,
) -> dict[str, bool]:
    """Those that may count as clean, each with whether the user says so. Others may hold unmarked defects."""
    if card.unlabelled == "skip":
        return {}
    label_format = next(iter(paired.values()))[0].format
    labelled_folders = {folder_of(image) for image in paired}
    labelled_stems = {stem(image) for image in paired}
    clean = {}
    for image in listing.images:
        if image in paired or (label_format == "deeppcb" and is_template(image)):
            continue
        where = listing.show(image)
        if CLEAN_FOLDERS.intersection(map(name_key, image.split("/")[:-1])):
            clean[image] = True
        elif stem(image) in labelled_stems and folder_of(image) not in labelled_folders:
            problems.warn("unlabelled_image", f"{where}: left out, as a copy or mask of a labelled image.")
        elif card.unlabelled == "clean":
            clean[image] = True
        elif folder_of(image) in labelled_folders and (
            label_format in SILENCE_MEANS_CLEAN or image in listed
        ):
            clean[image] = False
        else:
            message = 'it has no label and is left out. If such images are clean, set unlabelled = "clean"'
            problems.warn("unlabelled_image", f"{where}: {message} in the card.")
    return clean


def clean_images(
    listing: Listing,
    paired: dict[str, list[Annotation]],
    unlabelled: dict[str, bool],
    facts: dict[str, Facts],
    problems: Problems,
) -> list[str]:
    """The `unlabelled_images` that are no copy of an image with boxes."""
    with_boxes = {facts[image].pixels: image for image in paired if image in facts and paired[image][0].boxes}
    clean = []
    for image, stated in unlabelled.items():
        where = listing.show(image)
        if original := image in facts and with_boxes.get(facts[image].pixels):
            problems.warn("unlabelled_image", f"{where}: left out, as a copy of {original}, which has boxes.")
            continue
        clean.append(image)
        if not stated:
            message = 'it has no label and counts as clean. To leave such images out, set unlabelled = "skip"'
            problems.warn("assumed_clean", f"{where}: {message} in the card.")
    return clean
