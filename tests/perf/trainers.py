"""YOLO11n for 15 epochs on NEU-DET, by Ultralytics' trainer and by our loop: python -m tests.perf.trainers

Each has its own schedule and augmentation. Both see 224 px images in batches of 16, and meet our scorer.
"""

import math
import tempfile
import time
from pathlib import Path

import yaml

import bench
from bench.core.detection import Detections
from bench.datasets.loading import load_named_or_path
from bench.scoring.matching import match
from bench.scoring.metrics import map50
from tests.perf.workbench import SIDE
from tests.perf.yolo import BATCH, offline_trainer, write_labels

EPOCHS = 15
MOST_BOXES = 100
# The whole YOLO11n from a random start, as the stock trainer has it.
NATIVE_RECIPE = {"backbone": "native", "learning_rate": 0.002, "ema": 0.98, "distinct_crops": 0}
NATIVE_RECIPE |= {"scale_jitter": 0, "light_jitter": 0}


def ours(data, folder):
    steps = math.floor(EPOCHS * len(data.train) / BATCH)
    settings = {"scale": SIDE / data.train[0].width, "batch_size": BATCH, "steps": steps}
    settings |= NATIVE_RECIPE
    (row,) = bench.run(
        "neu_det", "yolo11n", data="neu_det_v1", settings=settings, out=folder, quiet=True
    ).itertuples()
    return row.map50, row.train_seconds


def stock(data, folder):
    for part in ("train", "val"):
        (folder / part / "images").mkdir(parents=True)
        for sample in getattr(data, part):
            (folder / part / "images" / sample.path.name).symlink_to(sample.path)
        write_labels(folder / part, getattr(data, part))
    described = {"path": str(folder), "train": "train", "val": "val", "names": list(data.classes)}
    (folder / "data.yaml").write_text(yaml.safe_dump(described))
    model, marks = offline_trainer("yolo11n.yaml", "cpu"), []
    for event in ("on_train_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: marks.append(time.perf_counter()))
    run = {"imgsz": SIDE, "batch": BATCH, "epochs": EPOCHS, "device": "cpu"}
    model.train(data=str(folder / "data.yaml"), val=False, plots=False, project=folder, **run)
    found = []
    for sample in data.test:
        (result,) = model.predict(str(sample.path), imgsz=SIDE, conf=0.001, max_det=MOST_BOXES, verbose=False)
        boxes = result.boxes.numpy()
        found.append(Detections(boxes.xyxy, boxes.conf, boxes.cls.astype("int64")))
    return map50(match(data.test, data.classes, found, MOST_BOXES)), marks[-1] - marks[0]


if __name__ == "__main__":
    neu_det = load_named_or_path("neu_det_v1")
    for side in (ours, stock):
        with tempfile.TemporaryDirectory() as scratch:
            score, seconds = side(neu_det, Path(scratch))
        print(f"{side.__name__:6} mAP50 {100 * score:.1f}, trained in {seconds:.0f} s", flush=True)
