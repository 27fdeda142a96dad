import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.core.errors import BadInput
from bench.datasets.locating import locate
from bench.datasets.reading.labelled_images import read_dataset
from tests.support import layouts, masks

SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
SPAN = (
    st.lists(st.integers(0, 48), min_size=2, max_size=2, unique=True)
    .map(sorted)
    .filter(lambda s: s[1] - s[0] > 1)
)
BOX = st.builds(
    lambda name, x, y: (name, x[0], y[0], x[1], y[1]),
    st.sampled_from(["défaut", "辊印", "no", "7"]),
    SPAN,
    SPAN,
)
SCRAPS = st.sampled_from(
    ['"', ",", ";", "\n", "<", "{", "]", "null", "-", "1e999", "\0", "é", " ", "[[]]", "&", ":", "0"]
)
VALUES = st.sampled_from([None, True, -1, 1e308, 10**400, "", "x", [], [[]], {}, [None], {"a": 1}])


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
@settings(SEEDED, max_examples=10)
@given(boxes=st.lists(BOX, min_size=1, max_size=5, unique=True))
def test_any_boxes_come_back_as_written(layout, pictures, tmp_path_factory, boxes):
    pictures[0].boxes = boxes
    layout(root := tmp_path_factory.mktemp("set"), pictures[:5])
    item = read_dataset(locate(str(root))).items[0]
    assert [(name, *corners) for name, corners in item.boxes] == sorted(boxes)


def read_or_refuse(root):
    with suppress(BadInput):
        for item in read_dataset(locate(str(root))).items:
            assert all(0 <= x1 < x2 <= 64 and 0 <= y1 < y2 <= 48 for _, (x1, y1, x2, y2) in item.boxes)


@pytest.mark.parametrize(
    "layout", [*layouts.LAYOUTS, masks.severstal, masks.coco_compressed, masks.cvat_masks]
)
def test_damaged_text_gives_sound_boxes_or_a_message(layout, pictures, root):
    layout(root, pictures[:5])
    files = sorted(file for file in root.rglob("*") if file.is_file() and not file.is_symlink())

    @SEEDED
    @given(st.sampled_from(files), st.randoms(use_true_random=False), SCRAPS)
    def damage(file, random, scrap):
        text = file.read_text(encoding="utf-8")
        start = random.randrange(len(text))
        layouts.write(file, text[:start] + scrap + text[start + random.randrange(4) :])
        read_or_refuse(root)
        layouts.write(file, text)

    damage()


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


@pytest.mark.parametrize(
    "layout", [layouts.plain_coco, layouts.labelme, layouts.label_studio_json, masks.coco_plain]
)
def test_any_value_in_json_gives_sound_boxes_or_a_message(layout, pictures, root):
    layout(root, pictures[:2])
    file = min(root.rglob("*.json"))
    text = file.read_text()

    @settings(SEEDED, max_examples=150)
    @given(st.data(), VALUES)
    def damage(data, value):
        places = list(slots(document := json.loads(text)))
        node, key = places[data.draw(st.integers(0, len(places) - 1))]
        node[key] = value
        file.write_text(json.dumps(document))
        read_or_refuse(root)

    damage()
