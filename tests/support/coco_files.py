"""COCO files and recorded rows for tests of `bench score`, `bench compare` and `bench gate`."""

import json

from typer.testing import CliRunner

from bench.cli import app


def bench(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def bench_json(*arguments):
    result = bench(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*arguments):
    result = bench(*arguments)
    assert result.exit_code == 2, result.output
    return result.stderr


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def xywh(box):
    return [float(box[0]), float(box[1]), float(box[2] - box[0]), float(box[3] - box[1])]


def coco_truth(samples, classes, image_id=lambda n: n + 1, category_id=lambda n: n + 1):
    boxes = [
        {"image_id": image_id(n), "category_id": category_id(int(label)), "bbox": xywh(box)}
        for n, one in enumerate(samples)
        for box, label in zip(one.boxes, one.labels, strict=True)
    ]
    return {
        "images": [
            {"id": image_id(n), "file_name": one.name, "width": one.width, "height": one.height}
            for n, one in enumerate(samples)
        ],
        "categories": [{"id": category_id(n), "name": name} for n, name in enumerate(classes)],
        "annotations": [
            box | {"id": n, "area": box["bbox"][2] * box["bbox"][3], "iscrowd": 0}
            for n, box in enumerate(boxes, 1)
        ],
    }


def coco_results(predictions, image_id=lambda n: n + 1, category_id=lambda n: n + 1):
    return [
        {
            "image_id": image_id(int(n)),
            "category_id": category_id(int(label)),
            "bbox": xywh(box),
            "score": float(score),
        }
        for n, label, box, score in zip(*predictions, strict=True)
    ]
