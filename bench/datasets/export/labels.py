"""The label files of an export."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from bench.core.detection import Sample


class Layout(NamedTuple):
    parts: Mapping[str, Sequence[Sample]]
    stems: Mapping[str, str]
    """By the sample's name."""
    names: Sequence[str]
    """Of the classes, in the order of their numbers."""
    numbers: Sequence[int]
    """For each of our labels."""

    def image(self, part: str, sample: Sample) -> str:
        return f"images/{part}/{self.stems[sample.name]}.png"


def write_yolo(folder: Path, layout: Layout) -> None:
    for part, samples in layout.parts.items():
        (folder / "labels" / part).mkdir(parents=True)
        for sample in samples:
            boxes = sample.boxes.astype(np.float64) / np.tile([sample.width, sample.height], 2)
            boxes = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
            lines = [
                f"{layout.numbers[label]} {' '.join(f'{value:.9f}' for value in box)}\n"
                for label, box in zip(sample.labels, boxes, strict=True)
            ]
            (folder / "labels" / part / f"{layout.stems[sample.name]}.txt").write_text("".join(lines))
    # Without `path`, Ultralytics looks beside this file, so the folder can move.
    content = {part: f"images/{part}" for part in layout.parts} | {"names": dict(enumerate(layout.names))}
    (folder / "data.yaml").write_text(yaml.safe_dump(content, sort_keys=False, allow_unicode=True), "utf-8")


def write_coco(folder: Path, layout: Layout) -> None:
    """No id is used twice, so predictions on one part cannot pass for another's."""
    (folder / "annotations").mkdir()
    # From 1, as Ultralytics' `save_json` counts them.
    categories = [{"id": number, "name": name} for number, name in enumerate(layout.names, 1)]
    image_ids, box_ids = count(1), count(1)
    for part, samples in layout.parts.items():
        images, annotations = [], []
        for sample in samples:
            file, image_id = f"{layout.stems[sample.name]}.png", next(image_ids)
            images.append({"id": image_id, "file_name": file, "width": sample.width, "height": sample.height})
            for label, (x1, y1, x2, y2) in zip(sample.labels, sample.boxes.tolist(), strict=True):
                box = [round(value, 4) for value in (x1, y1, x2 - x1, y2 - y1)]
                annotations.append(
                    {
                        "id": next(box_ids),
                        "image_id": image_id,
                        "category_id": layout.numbers[label] + 1,
                        "bbox": box,
                        "area": round(box[2] * box[3], 4),
                        "iscrowd": 0,
                    }
                )
        content = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
        (folder / "annotations" / f"instances_{part}.json").write_text(json.dumps(content))


WRITERS = {"coco": write_coco, "yolo": write_yolo}
