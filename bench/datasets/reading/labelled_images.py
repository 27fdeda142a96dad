"""Reading a folder into labelled images, whatever its format and layout, with every problem found."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.cards.datasets import DatasetCard, dataset_card
from bench.core.errors import BadInput
from bench.core.folders import shipped
from bench.core.hashing import hash_value
from bench.core.images import Image, read_image
from bench.core.text import printable
from bench.datasets.locating import Location, is_frozen, list_location, recognised_card, report_misplaced
from bench.datasets.problems import Problems
from bench.datasets.reading.boxes import Labelled, settle_boxes
from bench.datasets.reading.class_names import in_order, resolve_classes
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.discovery import read_labels
from bench.datasets.reading.image_facts import Facts, image_facts
from bench.datasets.reading.listing import Finder, Listing, base_name, original_stem, stem
from bench.datasets.reading.pairing import clean_images, pair, unlabelled_images
from bench.datasets.splits.declared_splits import given_splits, listed_splits, tabled_splits

RARE_COLOUR = 0.05


@dataclass(frozen=True, eq=False)
class Item:
    file: str
    name: str
    facts: Facts
    boxes: list[Labelled]
    split: str | None
    """The part that the data itself gives it."""
    group: str


@dataclass(frozen=True, eq=False)
class Reading:
    root: Path
    card: DatasetCard
    format: str
    items: list[Item]
    problems: Problems
    copy_of: DatasetCard | None = None
    """The named set that has the same images and labels."""

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return in_order({name for item in self.items for name, _ in item.boxes})

    @cached_property
    def channels(self) -> int:
        return 3 if self.in_colour and not self.card.grey else 1

    @cached_property
    def in_colour(self) -> list[Item]:
        return [item for item in self.items if item.facts.colour]

    @cached_property
    def window(self) -> tuple[float, float] | None:
        """One for the whole set, so that the noise of a clean frame is not stretched into defects."""
        ranges = [item.facts.intensities for item in self.items if item.facts.intensities]
        if not ranges:
            return None
        return self.card.window or (float(np.min(ranges)), float(np.max(ranges)))

    @cached_property
    def content(self) -> str:
        return self.content_when(self.card.grey)

    def content_when(self, grey: bool) -> str:
        return hash_value([self._labelled_pixels, self.window, grey and bool(self.in_colour)])

    @cached_property
    def _labelled_pixels(self) -> str:
        return hash_value(sorted((item.facts.pixels, item.boxes) for item in self.items))

    def pixels(self, item: Item, channels: int) -> Image:
        return read_image(self.root / item.file, channels, self.window)

    def show(self, item: Item) -> str:
        return str(self.root / item.file)


def read_dataset(location: Location) -> Reading:
    if not location.card.has_boxes:
        raise BadInput(f"{location.card.name} has no boxes to check, or to train and score detectors on.")
    problems = Problems()
    listing = list_location(location)
    card = recognised_card(location.card, listing)
    report_misplaced(card, listing, problems)
    finder = Finder(listing.images)
    annotations = read_labels(listing, finder, card, problems)
    labels = pair(annotations, listing, finder, problems)
    if not labels:
        cause = (problems.errors or [p for p in problems if p.kind == "orphan_label"])[0].message
        raise BadInput(
            f"No label in {listing.root} is for one of its {len(listing.images):,} images. {cause}"
        )
    label_format = annotations[0].format
    if label_format == "deeppcb":
        for image, (annotation, *_) in labels.items():
            finder.also_known_as(stem(annotation.source), image)
    listed = listed_splits(listing, finder, {annotation.source for annotation in annotations}, problems)
    tabled, groups = tabled_splits(listing, finder, None if is_frozen(card) else card.split, problems)
    unlabelled = unlabelled_images(listing, labels, listed | tabled, card, problems)
    facts = image_facts(listing.root, [*labels, *unlabelled], problems)
    labels |= {image: [] for image in clean_images(listing, labels, unlabelled, facts, problems)}
    facts = {image: facts[image] for image in labels if image in facts}
    splits = given_splits(listing, finder, labels, listed, problems, tabled)
    classes = _classes(listing, [a for image in facts for a in labels[image]], card, problems)
    taken = Counter(map(base_name, facts))
    items = [
        Item(
            file=image,
            name=printable(base_name(image) if taken[base_name(image)] == 1 else image),
            facts=facts[image],
            boxes=_boxes(listing, image, labels[image], facts[image], classes, problems),
            split=splits.get(image),
            group=groups.get(image) or next((annotation.group for annotation in labels[image]), ""),
        )
        for image in facts
    ]
    items.sort(key=lambda item: (original_stem(item.file), item.facts.pixels, item.boxes, item.file))
    return _recognise(Reading(listing.root, card, label_format, items, problems))


def _recognise(reading: Reading) -> Reading:
    """A faithful copy of a named set is read as that set is, whatever its format and place."""
    for known in map(dataset_card, sorted(shipped("datasets").glob("*.toml"))):
        grey = reading.card.grey if "grey" in reading.card.model_fields_set else known.grey
        if known.content == reading.content_when(grey):
            card = reading.card.model_copy(update={"grey": grey})
            return replace(reading, card=card, copy_of=known)
    if reading.channels == 3 and len(reading.in_colour) <= RARE_COLOUR * len(reading.items):
        for item in reading.in_colour:
            message = (
                "it has colour, unlike most, so all are read as RGB. For grey, set grey = true in the card."
            )
            reading.problems.warn("rare_colour", f"{reading.show(item)}: {message}")
    return reading


def _classes(
    listing: Listing, annotations: list[Annotation], card: DatasetCard, problems: Problems
) -> dict[str, str]:
    counts: Counter[str] = Counter()
    first_seen = {}
    for annotation in annotations:
        for box in annotation.boxes:
            counts[box.name] += 1
            if box.name not in first_seen:
                first_seen[box.name] = listing.show(annotation.source, box.place)
    return resolve_classes(counts, first_seen, card, problems)


def _boxes(
    listing: Listing,
    image: str,
    annotations: list[Annotation],
    facts: Facts,
    classes: dict[str, str],
    problems: Problems,
) -> list[Labelled]:
    """An image may be in several label files, such as all.json and train.json, if they agree."""
    if not annotations:
        return []
    first, *others = annotations
    boxes = settle_boxes(first, facts, classes, listing.show, problems)
    for other in others:
        if settle_boxes(other, facts, classes, listing.show, Problems()) != boxes:
            places = " and ".join(listing.show(entry.source, entry.place) for entry in (first, other))
            problems.error("conflicting_labels", f"{places} give different boxes for {image}. Keep one.")
    return boxes
