"""The tables that we ship, checked without their images."""

import re
from collections import Counter, defaultdict

import pytest

from bench.datasets.locating import home_of, named_card
from bench.datasets.problems import Problems
from bench.datasets.splits.declared_splits import read_split_table
from bench.datasets.splits.part_names import OMITTED

IMAGES = {
    "neu_det": 1800,
    "neu_det_v1": 1800,
    "deeppcb": 1500,
    "cr7_det": 4140,
    "bsdata": 1104,
    "magnetic_tile": 1340,
}


def rows_of(name):
    return read_split_table(named_card(name).split, Problems())


def crossing(rows, group_of):
    parts = defaultdict(set)
    for row in rows:
        parts[group_of(row)].add(row.split)
    return [group for group, own in parts.items() if len(own - {OMITTED}) > 1]


@pytest.mark.parametrize("name", IMAGES)
def test_each_image_is_listed_once_and_no_group_crosses(name):
    rows = rows_of(name)
    assert len({row.image for row in rows}) == len(rows) == IMAGES[name]
    assert crossing(rows, lambda row: row.group) == []


def test_bsdata_is_split_by_position_and_screw():
    rows = rows_of("bsdata")
    assert crossing(rows, lambda row: re.search(r"\d{6}_\d{3}_crop|KGT\d", row.image)[0]) == []
    assert Counter(row.split for row in rows)[OMITTED] == 28


def test_neu_dets_first_split_is_of_the_same_files():
    first, now = named_card("neu_det_v1"), named_card("neu_det")
    assert (home_of(first), first.content, first.classes) == (home_of(now), now.content, now.classes)
    assert Counter(row.split for row in rows_of("neu_det_v1")) == {"train": 1260, "val": 180, "test": 360}
