"""A stratified split of whole groups: each part gets its share of every class."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.datasets.reading.labelled_images import Item

SEED = 0
SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}


def stratified_split(
    items: Sequence[Item],
    groups: Sequence[int],
    parts: Sequence[str],
    kept: Sequence[str | None],
    share_of: Mapping[str, float] = SHARES,
) -> list[str]:
    """The part of each item. A group that `kept` puts in one part stays there.

    The order comes from hashes of the pixels, so names, format and place have no effect.
    """
    labels = [[name for name, _ in item.boxes] for item in items]
    shares = {part: share_of[part] for part in parts}
    return stratify(labels, [item.facts.pixels for item in items], groups, shares, kept)


def stratify(
    labels: Sequence[Sequence[str]],
    digests: Sequence[str],
    groups: Sequence[Hashable],
    share_of: Mapping[str, float],
    kept: Sequence[str | None],
) -> list[str]:
    """The same, from each image's labels and the hash of its pixels, into the parts of `share_of`."""
    parts, members = list(share_of), defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    if len(members) < len(parts):
        raise BadInput(
            f"Too little data to split into {', '.join(parts)}: the {len(labels)} images to be split form "
            f"{len(members)} independent group(s), as copies, overlapping crops and coils stay together. "
            "Add images or coils, or give a split of your own in split.csv."
        )
    weights = _weights(labels)
    loads = {group: weights[indices].sum(axis=0) for group, indices in members.items()}
    shares = np.array([share_of[part] for part in parts])
    held = np.zeros((len(parts), weights.shape[1]))
    home: dict[Hashable, int] = {}
    for group, indices in members.items():
        if len(before := set(parts).intersection(kept[index] for index in indices)) == 1:
            home[group] = parts.index(before.pop())
            held[home[group]] += loads[group]
    # The hardest to place go first: large groups, and those with much of a rare class.
    order = sorted(
        members.keys() - home.keys(),
        key=lambda group: (
            -round(loads[group].max(), 12),
            hash_value([SEED, min(digests[index] for index in members[group])]),
        ),
    )
    for group in order:
        # The part whose chi-square distance from its share grows least.
        home[group] = int(np.argmin(((2 * held + loads[group]) @ loads[group] / shares).round(14)))
        held[home[group]] += loads[group]
    _fill_empty_parts(home, len(parts), {group: any(labels[i] for i in members[group]) for group in members})
    return [parts[home[group]] for group in groups]


def _weights(labels: Sequence[Sequence[str]]) -> np.ndarray:
    """Each item's fraction of each class's boxes, of the clean images, and of all images."""
    names = sorted({name for own in labels for name in own})
    columns = {name: column for column, name in enumerate(names)}
    weights = np.zeros((len(labels), len(columns) + 2))
    weights[:, -1] = 1
    for row, own in enumerate(labels):
        weights[row, -2] = not own
        for name in own:
            weights[row, columns[name]] += 1
    return weights / np.maximum(weights.sum(axis=0), 1)


def _fill_empty_parts(home: dict[Hashable, int], parts: int, has_boxes: Mapping[Hashable, bool]) -> None:
    """With few groups a small share rounds to nothing. The last group given to the fullest part moves."""
    for movable in ([group for group in home if has_boxes[group]], list(home)):
        for part in reversed(range(parts)):
            counts = np.bincount([home[group] for group in movable], minlength=parts)
            if not counts[part] and counts.max() > 1:
                home[next(group for group in reversed(movable) if home[group] == counts.argmax())] = part
