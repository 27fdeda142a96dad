"""Reading images that are labelled by their folders alone, as in MVTec's layout.

A defective image gets one box over all of it, so that it is split and checked as any other data is.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.core.text import name_key, printable
from bench.datasets.locating import Location, list_location
from bench.datasets.problems import Problems
from bench.datasets.reading.accounting import report_unused_files
from bench.datasets.reading.bit_depth import frames_on_another_scale
from bench.datasets.reading.formats.annotation import UNNAMED_CLASS, is_clean_folder, means_clean
from bench.datasets.reading.formats.mask_images import find_masks
from bench.datasets.reading.image_facts import Facts, image_facts
from bench.datasets.reading.labelled_images import Item, Reading
from bench.datasets.reading.listing import Finder, Listing, base_name, fold, folder_of
from bench.datasets.reading.masks.mask_files import MASK_FOLDER, telling_folders
from bench.datasets.reading.tool_output import without_tool_output
from bench.datasets.splits.declared_splits import given_splits, listed_splits, tabled_splits
from bench.datasets.splits.part_names import folder_part, split_named
from bench.datasets.splits.series import numbered_series

FORMAT, GOOD = "folders", ""
UNSORTED = re.compile(r"un(?:label+ed|sorted|known|sure|certain|checked)|todo|toreview|review|inbox|new$")
NEGATIONS = {"not", "no", "non", "n", "nicht"}
SAY_GOOD = "Name the folder `good`, or list it under `ignore` in the data's card."


@dataclass(frozen=True)
class SortedImages:
    """The images of a folder, without their masks."""

    listing: Listing
    card: DatasetCard
    problems: Problems

    @classmethod
    def at(cls, location: Location) -> SortedImages:
        problems = Problems()
        listing = without_tool_output(list_location(location), problems)
        masks = find_masks(listing).facts
        images = [
            image
            for image in listing.images
            if image not in masks and not any(map(MASK_FOLDER.fullmatch, fold(folder_of(image)).split("/")))
        ]
        return cls(replace(listing, images=images), location.card, problems)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """`GOOD`, or the kind of defect: the folder beside the good ones. Other images are absent."""
        steps = {image: telling_folders(folder_of(image)) for image in self.listing.images}
        depths = Counter(
            depth for own in steps.values() for depth, name in enumerate(own) if self._is_good(name)
        )
        if not depths:
            return {}
        depth, spellings, kinds = depths.most_common(1)[0][0], dict(self.card.meanings), {}
        for image, own in steps.items():
            if any(UNSORTED.match(name_key(name)) for name in own):
                continue
            if any(map(self._is_good, own)):
                kinds[image] = GOOD
            elif own[depth:]:
                kinds[image] = spellings.setdefault(name_key(own[depth]), printable(own[depth]))
            elif self.card.unlabelled == "clean":
                kinds[image] = GOOD
        return kinds

    @property
    def trains_on_good_only(self) -> bool:
        """As MVTec's layout does, whose split stands although no detector could use it."""
        return {kind for image, kind in self.kinds.items() if folder_part(image) == "train"} == {GOOD}

    def read(self) -> Reading:
        listing, card, problems, kinds = self.listing, self.card, self.problems, self.kinds
        self._check_layout()
        for image in listing.images if card.unlabelled != "skip" else ():
            if image not in kinds:
                message = "left out, as no folder says whether it is good or defective."
                problems.warn("unlabelled_image", f"{listing.show(image)}: {message}")
        finder = Finder(listing.images)
        listed = listed_splits(listing, finder, set(), problems)
        tabled, groups = tabled_splits(listing, finder, card.split, problems)
        facts = self._usable(image_facts(listing.root, list(kinds), problems))
        parts = given_splits(listing, finder, {image: [] for image in facts}, listed, problems, tabled)
        if card.group is None and not any(groups.values()):
            groups = self._series(list(facts))
        taken = Counter(map(base_name, facts))
        items = [
            Item(
                file=image,
                name=printable(base_name(image) if taken[base_name(image)] == 1 else image),
                facts=own,
                boxes=[(kinds[image], (0, 0, own.width, own.height))] if kinds[image] else [],
                split=parts.get(image),
                group=groups.get(image, ""),
            )
            for image, own in facts.items()
        ]
        report_unused_files(listing, problems)
        return Reading(listing.root, card, FORMAT, items, problems, used=listing.used)

    def _is_good(self, folder: str) -> bool:
        key = name_key(folder)
        return is_clean_folder(self.card.meanings.get(key, folder)) or key in self.card.ignored

    def _check_layout(self) -> None:
        root, kinds = self.listing.root, set(self.kinds.values())
        sets = sorted({_before_part(image) for image in self.kinds if folder_part(image) == "train"})
        if len(sets) > 1 and self.trains_on_good_only:
            raise BadInput(f"{root} holds {len(sets)} data sets. Give one, such as {root / sets[-1]}.")
        for kind in sorted(kinds - {GOOD, *self.card.classes}):
            words = re.split(r"[\W\d_]+", fold(kind))
            if any(map(means_clean, words)) and NEGATIONS.isdisjoint(words):
                raise BadInput(
                    f"{root}: is '{kind}' good or defective? If it is good: {SAY_GOOD} "
                    f'If not, rename it, or add to the card: [classes] "{kind}" = []'
                )
        if kinds == {GOOD}:
            raise BadInput(
                f"{root} holds good images only. A score needs a few defective ones too, "
                f"in a folder beside the good ones, such as `{UNNAMED_CLASS}`."
            )

    def _usable(self, facts: dict[str, Facts]) -> dict[str, Facts]:
        show, problems = self.listing.show, self.problems
        odd = set() if self.card.window else frames_on_another_scale(facts, show, problems)
        defective = {own.pixels: image for image, own in facts.items() if self.kinds[image]}
        for image, own in facts.items():
            if not self.kinds[image] and own.pixels in defective:
                message = f"left out, as a copy of {defective[own.pixels]}, which is defective."
                problems.warn("conflicting_labels", f"{show(image)}: {message}")
                odd.add(image)
        return {image: own for image, own in facts.items() if image not in odd}

    def _series(self, images: list[str]) -> dict[str, str]:
        """The good folder's name counts as a class, so that good/coil7 and bad/coil7 are one coil."""
        good = [set(filter(self._is_good, image.split("/")[:-1])) for image in images]
        classes = [own or {self.kinds[image]} for image, own in zip(images, good, strict=True)]
        series = numbered_series(images, classes)
        if series:
            self.problems.warn(
                "grouped_by_name",
                f"{self.listing.root}: each of the {len(set(series) - {''}):,} numbered series in the names, "
                f"such as '{max(series)}', is taken for a coil, and is one group. "
                'To group otherwise, give the card a `group` pattern, or group = "" for none.',
            )
        return dict(zip(images, series, strict=True)) if series else {}


def _before_part(image: str) -> str:
    """`bottle` of bottle/train/good/000.png."""
    steps = image.split("/")[:-1]
    return next(("/".join(steps[:depth]) for depth, name in enumerate(steps) if split_named(name)), "")
