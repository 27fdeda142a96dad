"""Reading a folder into labelled images, whatever its format and layout, with every problem found."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bench.cards.datasets import DatasetCard, dataset_card, shipped_card_files
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.core.images import Image, read_image
from bench.core.text import printable
from bench.datasets.locating import Location, is_frozen, list_location, recognised_card
from bench.datasets.problems import Problems
from bench.datasets.reading.accounting import report_unused_files, report_unused_keys
from bench.datasets.reading.bit_depth import frames_on_another_scale, shared_window
from bench.datasets.reading.boxes import Labelled, settle_boxes
from bench.datasets.reading.class_names import in_order, resolve_classes
from bench.datasets.reading.clean_images import Evidence
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.discovery import read_labels
from bench.datasets.reading.formats.mask_images import find_masks
from bench.datasets.reading.formats.run_table import runs_to_boxes
from bench.datasets.reading.image_facts import Facts, image_facts
from bench.datasets.reading.listing import Finder, Listing, base_name, original_stem, stem
from bench.datasets.reading.pairing import pair
from bench.datasets.reading.tool_output import without_tool_output
from bench.datasets.splits.declared_splits import given_splits, listed_splits, tabled_splits
from bench.datasets.splits.series import completed_coils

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
    used: dict[str, str] = field(default_factory=dict)
    """What each file other than the images is used for."""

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
        return self.card.window or shared_window(ranges)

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
    return read_listing(without_tool_output(list_location(location), problems), location.card, problems)


def read_listing(listing: Listing, card: DatasetCard, problems: Problems) -> Reading:
    masks = find_masks(listing)
    listing = replace(listing, images=[image for image in listing.images if image not in masks.facts])
    card = recognised_card(card, listing)
    finder = Finder(listing.images)
    annotations, marked_elsewhere = read_labels(listing, masks, finder, card, problems)
    labels = pair(annotations, listing, finder, problems)
    _require_labels(listing, labels, problems)
    label_format = annotations[0].format
    if label_format == "deeppcb":
        for image, (annotation, *_) in labels.items():
            finder.also_known_as(stem(annotation.source), image)
    listed = listed_splits(listing, finder, {annotation.source for annotation in annotations}, problems)
    tabled, groups = tabled_splits(listing, finder, None if is_frozen(card) else card.split, problems)

    evidence = Evidence(listing, card, labels, marked_elsewhere, problems)
    unlabelled = evidence.unlabelled_images(listed | tabled)
    facts = image_facts(listing.root, [*labels, *unlabelled], problems)
    for image in () if card.window else frames_on_another_scale(facts, listing.show, problems):
        del facts[image]
    readable = [(annotation, facts[image]) for image in facts for annotation in labels.get(image, ())]
    runs_to_boxes(listing, readable, card, problems)
    classes = _classes(listing, [annotation for annotation, _ in readable], card, problems)
    boxes = {i: _boxes(listing, i, labels.get(i, []), facts[i], classes, problems) for i in facts}
    known = {
        image: labels.get(image, []) for image in evidence.known_images(boxes, facts, classes, unlabelled)
    }
    _require_labels(listing, known, problems)

    splits = given_splits(listing, finder, known, listed, problems, tabled)
    if label_format == "mask" and not tabled:
        splits = _unless_for_anomalies(listing, splits, boxes, problems)
    named = [groups.get(image) or next((a.group for a in own), "") for image, own in known.items()]
    groups = dict(zip(known, completed_coils(list(known), named), strict=True))
    for image in known if any(named) and not (card.group or tabled) else ():
        if not groups[image]:
            problems.warn("no_group", f"{listing.show(image)}: unlike others, it has no coil in the table.")
    taken = Counter(map(base_name, known))
    items = [
        Item(
            file=image,
            name=printable(base_name(image) if taken[base_name(image)] == 1 else image),
            facts=facts[image],
            boxes=boxes[image],
            split=splits.get(image),
            group=groups[image],
        )
        for image in known
    ]
    items.sort(key=lambda item: (original_stem(item.file), item.facts.pixels, item.boxes, item.file))
    reading = Reading(listing.root, card, label_format, items, problems, used=listing.used)
    spellings = {name for entry in annotations for name in (*entry.tags, *(box.name for box in entry.boxes))}
    report_unused_files(listing, problems)
    report_unused_keys(card, label_format, spellings, bool(reading.window), bool(reading.in_colour), problems)
    return _recognise(reading)


def _require_labels(listing: Listing, labels: dict[str, list[Annotation]], problems: Problems) -> None:
    if not any(labels.values()):
        telling = [p for p in problems if p.kind in ("orphan_label", "unknown_image")]
        cause = next((problem.message for problem in (*problems.errors, *telling, *problems)), "")
        raise BadInput(
            f"No label in {listing.root} is of use for one of its {len(listing.images):,} images. {cause}"
        )


def _unless_for_anomalies(
    listing: Listing, splits: dict[str, str], boxes: dict[str, list[Labelled]], problems: Problems
) -> dict[str, str]:
    """MVTec's layout trains on clean images alone, from which no detector can learn."""
    training = [image for image, part in splits.items() if part == "train"]
    if not training or any(boxes[image] for image in training):
        return splits
    message = "its training part is all clean, as for anomaly detection, so a split for detectors is made."
    problems.warn("split_overruled", f"{listing.root}: {message}")
    return {}


def _recognise(reading: Reading) -> Reading:
    """A faithful copy of a named set is read as that set is, whatever its format and place."""
    for known in map(dataset_card, shipped_card_files().values()):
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
