"""Makes a named set's frozen split again: python -m tests.datasets.freeze NAME OUT.csv"""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from bench.core.detection import SPLITS
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.tables import write_table
from bench.datasets.locating import locate_named, named_card
from bench.datasets.problems import Problems
from bench.datasets.reading.labelled_images import read_dataset
from bench.datasets.reading.listing import folder_of, list_files, stem
from bench.datasets.splits.declared_splits import read_split_table
from bench.datasets.splits.groups import join, positions
from bench.datasets.splits.splitting import search_overlaps
from bench.datasets.splits.stratified_split import SHARES, stratified_split

LONGEST_STEP_WITHIN_A_TILE = 400
RANDOM_SPLITS = 200
# A test part of many small groups gives narrower confidence intervals than one of a few large ones.
LARGEST_GROUP_HELD_OUT = {"neu_det": 15}
# A fifth of BSData is four groups, too few for a confidence interval. These give it six.
OWN_PARTS = {"KGT3": "test"}
OWN_SHARES = {"bsdata": {"train": 0.6, "val": 0.1, "test": 0.3}}


def tiles_of(files):
    """A magnetic tile was shot at rising exposures, with rising numbers: exp2_num_3667.jpg."""
    shots = {file: tuple(map(int, re.findall(r"\d+", stem(file))))[::-1] for file in files}
    tiles, last = {}, None
    for file in sorted(files, key=lambda file: (folder_of(file), shots[file])):
        same = (
            last
            and folder_of(last) == folder_of(file)
            and shots[file][0] - shots[last][0] <= LONGEST_STEP_WITHIN_A_TILE
            and shots[file][1] > shots[last][1]
        )
        tiles[file], last = tiles[last] if same else stem(file), file
    return tiles


def after_a_first_pit(items, places):
    """BSData's unlabelled images of a position that had a pit earlier. Names sort by time, and pits stay."""
    pitted, unknown = set(), set()
    for item, place in sorted(zip(items, places, strict=True), key=lambda pair: pair[0].name):
        if item.boxes:
            pitted.add(place)
        elif place in pitted:
            unknown.add(item.name)
    return unknown


def correlated(reading, block_of, strict):
    """The overlaps from correlating every two images of one block. It takes minutes, so they are cached."""
    from tests.datasets.all_pairs import overlapping_pairs

    file = cache("overlaps") / f"all-pairs-{reading.content}.json"
    if not file.exists():
        blocks, pairs = defaultdict(list), []
        for index, item in enumerate(reading.items):
            blocks[block_of(item)].append(index)
        for block in blocks.values():
            images = [reading.pixels(reading.items[index], 1)[..., 0] for index in block]
            pairs += [(block[a], block[b], turn) for a, b, turn in overlapping_pairs(images, strict)]
        with atomic(file) as draft:
            draft.write_text(json.dumps(pairs))
    return list(map(tuple, json.loads(file.read_text())))


def known_overlaps(name, reading):
    """Each pair of indices, and whether one of the two is turned or mirrored."""
    found = [(pair.a, pair.b, pair.orientation) for pair in search_overlaps(reading)]
    print(f"The hashed search finds {len(found):,} pairs.")
    if name == "neu_det":
        found += correlated(reading, lambda item: "", strict=False)
    if name == "cr7_det":
        found += correlated(reading, lambda item: stem(item.name).rstrip("0123456789"), strict=True)
    return {(a, b): turn > 0 for a, b, turn in sorted(found, reverse=True)}


def leaking(parts, pairs):
    """How many test images overlap a training image."""
    both_ways = [*pairs, *((b, a) for a, b in pairs)]
    return len({a for a, b in both_ways if (parts[a], parts[b]) == ("test", "train")})


def freeze(name, out):
    reading = read_dataset(locate_named(name))
    items, pairs = reading.items, known_overlaps(name, reading)
    files = [item.file for item in items]
    places = [place.coil for place in positions(reading)]
    if name == "magnetic_tile":
        tiles = tiles_of([file for file in list_files(reading.root).images if file.endswith(".jpg")])
        places = [tiles[file] for file in files]
    leaders = join(len(items), [places], pairs)
    unknown = after_a_first_pit(items, places) if name == "bsdata" else set()
    used = [index for index, item in enumerate(items) if item.name not in unknown]
    sizes, largest = Counter(leaders), LARGEST_GROUP_HELD_OUT.get(name, len(items))
    fixed = ["train" if sizes[leaders[index]] > largest else OWN_PARTS.get(places[index]) for index in used]
    made = stratified_split(
        [items[i] for i in used], [leaders[i] for i in used], SPLITS, fixed, OWN_SHARES.get(name, SHARES)
    )
    part_of = dict(zip(used, made, strict=True))
    parts = [part_of.get(index, "") for index in range(len(items))]
    # Two positions that the search joins only look alike. They share a part, but are resampled apart.
    named = range(len(items)) if name == "bsdata" else leaders
    groups = [places[index] or stem(files[index]) for index in named]
    write_table(
        out, ("image", "split", "group"), sorted(zip((i.name for i in items), parts, groups, strict=True))
    )
    report(name, items, parts, groups, pairs)


def report(name, items, parts, groups, pairs):
    print(f"{len(pairs):,} pairs overlap, {sum(pairs.values()):,} of them turned or mirrored.")
    print(f"{len(set(groups)):,} groups. The largest: {Counter(groups).most_common(3)}")
    for part in SPLITS:
        own = [(item, group) for item, each, group in zip(items, parts, groups, strict=True) if each == part]
        boxes = Counter(label for item, _ in own for label, _ in item.boxes)
        spread = Counter(
            label for label, _ in {(label, group) for item, group in own for label, _ in item.boxes}
        )
        clean = sum(not item.boxes for item, _ in own)
        count = len({group for _, group in own})
        print(f"{part}: {len(own):,} images, {clean} clean, {count} groups, {boxes.total():,} boxes")
        print(
            "  " + ", ".join(f"{label} {boxes[label]} in {spread[label]} groups" for label in sorted(boxes))
        )
    rng, tested = np.random.default_rng(0), len(items) // 5
    fifths = ["test"] * tested + ["train"] * (len(items) - tested)
    usual = np.mean([leaking(rng.permutation(fifths), pairs) for _ in range(RANDOM_SPLITS)])
    print(f"Test images that overlap a training image: {leaking(parts, pairs)}.")
    print(f"In a random 80/20 split: {usual:.0f} of {tested}.")
    if name == "neu_det":
        first = {row.image: row.split for row in read_split_table(named_card("neu_det_v1").split, Problems())}
        print(f"In neu_det_v1: {leaking([first[item.name] for item in items], pairs)}.")


if __name__ == "__main__":
    freeze(sys.argv[1], Path(sys.argv[2]))
