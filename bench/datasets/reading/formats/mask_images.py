"""Masks as image files: beside their images, with a suffix, or in a folder of their own."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.core.text import name_key
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation, Box
from bench.datasets.reading.listing import Listing, folder_of, stem
from bench.datasets.reading.masks.mask_classes import MaskLabels, label_masks
from bench.datasets.reading.masks.mask_facts import PHOTOGRAPH, MaskFacts, mask_facts
from bench.datasets.reading.masks.mask_files import images_of_masks, mask_candidates, placed_alike


class Masks(NamedTuple):
    facts: dict[str, MaskFacts]
    """Of the image files that are labels, and so no samples."""
    faults: Problems
    """They count only if the masks are the labels in use."""


def find_masks(listing: Listing) -> Masks:
    """Names and places propose a mask, and its pixels confirm it."""
    faults = Problems()
    candidates = mask_candidates(listing.images)
    examined = mask_facts(listing.root, candidates, faults) if candidates else {}
    masks = {file: facts for file, facts in examined.items() if facts.fault != PHOTOGRAPH}
    if not masks:
        for file in list(examined)[:1]:
            faults.warn("unused_labels", f"{listing.show(file)}: {PHOTOGRAPH}")
        return Masks({}, faults)
    # Among files that are named and placed as masks are, a photograph is a fault and no sample.
    alike = placed_alike(listing.images, list(masks))
    others = sorted(alike.keys() - set(candidates))
    examined |= mask_facts(listing.root, others, faults) if others else {}
    return Masks(
        {f: facts for f, facts in examined.items() if facts.fault != PHOTOGRAPH or alike.get(f)}, faults
    )


def read_masks(listing: Listing, masks: Masks, card: DatasetCard, problems: Problems) -> Iterator[Annotation]:
    """`listing` is without the masks."""
    problems.extend(masks.faults)
    if not masks.facts:
        return
    images = {}
    for mask, found in images_of_masks(_without_instance_masks(masks), listing.images).items():
        if len(found) > 1:
            message = f"it could be for {found[0]} or {found[1]}. Put it in a folder named as its image's is."
            problems.error("ambiguous_image", f"{listing.show(mask)}: {message}")
        elif found:
            images[mask] = found[0]
        else:
            kind = "orphan_label" if masks.facts[mask].boxes else "unused_labels"
            problems.warn(kind, f"{listing.show(mask)}: no image fits this mask. Name it as its image is.")
    annotations: dict[str, Annotation] = {}
    labelled = label_masks(listing, {mask: masks.facts[mask] for mask in images}, images, card)
    _report_painted_backgrounds(listing, masks, labelled, card, problems)
    for mask, labels in labelled.items():
        facts, image = masks.facts[mask], images[mask]
        size = facts.width, facts.height
        annotation = annotations.setdefault(image, Annotation("mask", mask, [image], size=size))
        fault = facts.fault or labels.fault
        if size != annotation.size:
            fault = f"its size differs from that of {annotation.source}, a mask of the same image. Keep one."
        if fault:
            problems.error("bad_label", f"{listing.show(mask)}: {fault}")
            continue
        if facts.specks:
            message = f"specks and faint regions beside its defects get no box ({facts.specks})."
            problems.warn("mask_speck", f"{listing.show(mask)}: {message}")
        if labels.has_void:
            message = "255 is taken for Pascal VOC's void band. If it is a class, name it under [classes]."
            problems.warn("void_band", f"{listing.show(mask)}: {message}")
            annotation.unseen = f"{mask} holds only void"
        annotation.boxes += [Box(name, (x1, y1, x2, y2), "") for name, (x1, y1, x2, y2) in labels.defects]
        annotation.tags += [labels.filed_as] if labels.filed_as else []
        annotation.more_sources += [mask] if mask != annotation.source else []
    yield from annotations.values()


def _without_instance_masks(masks: Masks) -> list[str]:
    """Pascal VOC and CVAT repeat each mask in SegmentationObject, with a colour for each object."""
    of_classes = {(folder_of(mask), stem(mask)) for mask in masks.facts}
    return [
        mask
        for mask in sorted(masks.facts)
        if "SegmentationObject" not in mask
        or (folder_of(mask).replace("SegmentationObject", "SegmentationClass"), stem(mask)) not in of_classes
    ]


def _report_painted_backgrounds(
    listing: Listing, masks: Masks, labelled: dict[str, MaskLabels], card: DatasetCard, problems: Problems
) -> None:
    painted = []
    for mask, labels in labelled.items():
        facts = masks.facts[mask]
        boxes = (box for name, box in labels.defects if name_key(name) not in card.ignored)
        if facts.painted_edge and (0, 0, facts.width, facts.height) in boxes:
            painted.append(mask)
    if 2 * len(painted) > len(labelled):
        raise BadInput(
            f"{listing.show(painted[0])}: the background of this mask, and of most others, is not black. "
            "Invert them, so that the background is 0, or list its value under `ignore` in the card."
        )
    for mask in painted:
        message = "its whole border is painted, so the whole image is a defect. If not, invert the mask."
        problems.warn("painted_border", f"{listing.show(mask)}: {message}")
