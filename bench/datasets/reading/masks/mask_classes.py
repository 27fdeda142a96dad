"""The class of each defect in a set of masks: by its value, by its folder, or the one class there is."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bench.cards.datasets import DatasetCard
from bench.core.table_rows import MissingColumns
from bench.core.tables import read_table
from bench.core.text import name_key, read_text
from bench.datasets.reading.formats.annotation import UNNAMED_CLASS, Corners, is_clean_folder, means_clean
from bench.datasets.reading.formats.yolo import name_lists
from bench.datasets.reading.listing import Listing, base_name, folder_of
from bench.datasets.reading.masks.mask_facts import BLURRED, MOST_VALUES, MaskFacts
from bench.datasets.reading.masks.mask_files import telling_folders

VOID = "255"
"""Beside class numbers, Pascal VOC's mark for the band around an object."""
PAINTED = {"1", "253", "254", VOID}
"""What different tools write into a binary mask."""
LABEL_MAP_LINE = re.compile(r"^([^#:\n][^:\n]*):(\d+),(\d+),(\d+):", re.MULTILINE)
# Folders of coils or of parts hold mostly clean images; those of classes do not.
LEAST_PAINTED_SHARE = 0.75


class MaskLabels(NamedTuple):
    defects: Sequence[tuple[str, Corners]] = ()
    filed_as: str = ""
    """The class that the folder of an empty mask's image claims."""
    fault: str = ""
    has_void: bool = False


def label_masks(
    listing: Listing, masks: Mapping[str, MaskFacts], images: Mapping[str, str], card: DatasetCard
) -> dict[str, MaskLabels]:
    """`images` holds each mask's image."""
    on_card = card.meanings.keys() | card.ignored
    names = _value_names(listing)
    folders = _class_folders(listing, masks, images, on_card)

    def name_of(value: str, facts: MaskFacts) -> str | None:
        spellings = value, facts.palette.get(value, value)
        listed = (names.get(spelling) for spelling in reversed(spellings))
        return next((s for s in spellings if name_key(s) in on_card), None) or next(
            filter(None, listed), None
        )

    values = _class_values(list(masks.values()))
    lone_class = next(iter(card.classes)) if len(card.classes) == 1 else UNNAMED_CLASS
    labels = {}
    for mask, facts in masks.items():
        folder = folders.get(mask, "")
        defects = []
        for value, boxes in facts.by_value.items() if values else ():
            if (name := name_of(value, facts)) or value in values:
                name = (name or value) if len(values) > 1 else folder or name or lone_class
                defects += [(name, box) for box in boxes if not means_clean(name)]
        if not values or facts.soft:
            defects = [(folder or name_of(VOID, facts) or lone_class, box) for box in facts.boxes]
        if facts.soft and (len(values) > 1 or (len(card.class_numbers) > 1 and not folder)):
            labels[mask] = MaskLabels(fault=BLURRED)
        else:
            filed_as = folder if folder in images[mask].split("/") and not defects else ""
            has_void = bool(values) and VOID in facts.by_value.keys() - values and not name_of(VOID, facts)
            labels[mask] = MaskLabels(defects, filed_as, has_void=has_void)
    return labels


def _class_values(masks: list[MaskFacts]) -> set[str]:
    """The values that the hard masks have. None, if the set is soft and its values mean nothing."""
    values = {value for facts in masks for value in facts.by_value}
    if 2 * sum(facts.soft for facts in masks) >= sum(bool(facts.boxes) for facts in masks):
        return set()
    together = [facts for facts in masks if VOID in facts.by_value and len(facts.by_value) > 1]
    numbers = all(value.isdecimal() and int(value) < MOST_VALUES for value in values - {VOID})
    alone = sum(facts.by_value.keys() == {VOID} for facts in masks)
    if numbers and len(together) > alone:
        return values - {VOID}
    binary = len(values) > 1 and values <= PAINTED and all(len(facts.by_value) < 2 for facts in masks)
    return set() if binary else values


def _class_folders(
    listing: Listing, masks: Mapping[str, MaskFacts], images: Mapping[str, str], on_card: set[str]
) -> dict[str, str]:
    """Folders are classes if the card names them, one beside them is clean, or most masks are painted."""
    paths = {m: telling_folders(folder_of(m)) or telling_folders(folder_of(images[m])) for m in masks}
    named = {m: name for m, path in paths.items() for name in path if name_key(name) in on_card}
    own = {mask: path[-1] for mask, path in paths.items() if path and not is_clean_folder(path[-1])}
    painted = defaultdict(list)
    for mask, folder in own.items():
        painted[folder].append(bool(masks[mask].boxes))
    everywhere = {telling_folders(folder) for folder in set(map(folder_of, listing.images))}
    beside_clean = {path[:-1] for path in everywhere if path and is_clean_folder(path[-1])}
    if not any(paths[mask][:-1] in beside_clean for mask in own):
        in_use = [shares for shares in painted.values() if any(shares)]
        full = sum(map(sum, in_use)) >= LEAST_PAINTED_SHARE * sum(map(len, in_use))
        # masks/pit/a.png beside masks/scale/a.png: a mask for each class, most of them empty.
        shared = len({images[mask] for mask in own}) < len({(images[mask], own[mask]) for mask in own})
        numbered = len({re.sub(r"\d+", "", folder) for folder in painted}) < len(painted)
        one_place = len({path[-1:] for path in everywhere}) < 2
        if not shared and (numbered or one_place or not full):
            return named
        own = {mask: folder for mask, folder in own.items() if any(painted[folder])}
    return own | named


def _value_names(listing: Listing) -> dict[str, str]:
    """From CVAT's labelmap.txt, Roboflow's _classes.csv, or a list of names."""
    names: dict[str, str] = {}
    for file in listing.others:
        found: dict[str, str] = {}
        if base_name(file).lower() == "labelmap.txt":
            for index, (name, *colour) in enumerate(LABEL_MAP_LINE.findall(read_text(listing.root / file))):
                red, green, blue = map(int, colour)
                found |= {f"#{red:02x}{green:02x}{blue:02x}": name, str(index): name}
                found |= {str(red): name} if red == green == blue else {}
        elif base_name(file).lower() == "_classes.csv":
            try:
                table = read_table(listing.root / file, {"pixel_value": (), "class": ()})
            except MissingColumns:
                continue
            found = dict(zip(table.text("pixel_value"), table.text("class"), strict=True))
        if found:
            listing.use(file, "class names")
            names |= found
    for file, listed in ({} if names else name_lists(listing)).items():
        listing.use(file, "class names")
        # 0 is the background, whether or not the list says so. LabelMe lists `__ignore__` before it.
        if listed.get(0) == "__ignore__":
            listed = {index - 1: name for index, name in listed.items() if index}
        first = 0 if 0 not in listed or means_clean(listed[0]) else 1
        names |= {str(index + first): name for index, name in listed.items()}
        if len(real := [name for name in listed.values() if not means_clean(name)]) == 1:
            names[VOID] = real[0]
    return names
