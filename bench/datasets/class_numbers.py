"""How a data set numbers and spells its classes, which is how a model trained on its files does."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.core.text import name_key
from bench.datasets.locating import list_location, locate_copy, recognised_card
from bench.datasets.reading.class_names import MOST_CLASSES
from bench.datasets.reading.formats.yolo import name_lists
from bench.datasets.reading.listing import Listing


class OwnClasses(NamedTuple):
    card: DatasetCard
    root: Path | None = None
    numbers: dict[int, str] | None = None
    """From its data.yaml, classes.txt or card, counted from 0. None if it has none, or several."""
    source: Path | None = None

    def meant(self, name: str, classes: Sequence[str]) -> list[str]:
        """Those of `classes` that a label of this spelling belongs to."""
        if name in classes:
            return [name]
        key = name_key(name)
        return [one for one in classes if key in map(name_key, (one, *self.card.classes.get(one, ())))]

    def numbered(self, classes: Sequence[str]) -> list[str] | None:
        """The names in the order of their numbers, spelt as in `classes`. None unless each has a number."""
        if not self.numbers or max(self.numbers) > MOST_CLASSES:
            return None
        names: list[str] = []
        for number in range(max(self.numbers) + 1):
            name = self.numbers.get(number, f"unused_{number}")
            names.append(next((one for one in self.meant(name, classes) if one not in names), name))
        return names if set(classes) <= set(names) else None


def own_classes(source: str | None, dataset: str | None = None) -> OwnClasses:
    location = locate_copy(source, dataset)
    listing = list_location(location)
    card = recognised_card(location.card, listing)
    try:
        lists = name_lists(listing)
    except BadInput:
        lists = {}  # The data has loaded, so this is a stray file and not what names its classes.
    if len({tuple(sorted(names.items())) for names in lists.values()}) == 1:
        file, names = next(iter(lists.items()))
        return OwnClasses(card, listing.root, names, listing.root / file)
    numbers = card.class_numbers
    # A card that counts from 1, as DeepPCB's does, does not describe YOLO files.
    return OwnClasses(card, listing.root, numbers if 0 in numbers and not lists else None, Path(card.name))


def read_class_numbers(path: Path) -> dict[int, str]:
    if not path.is_file():
        raise BadInput(f"{path} is not a file. Give a COCO file, a data.yaml or a classes.txt.")
    for names in name_lists(Listing(path.parent, [], [path.name])).values():
        return names
    raise BadInput(f"{path} lists no classes. Give a COCO file, a data.yaml with `names`, or a classes.txt.")
