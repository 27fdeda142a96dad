"""A whole YOLO11n training on NEU-DET, by Ultralytics' trainer and by our loop.

    python -m tests.perf.trainers [SIDE...]

Each side trains the whole network from a random start, in a process of its own, and meets our scorer. Its
result is kept in the cache, so that one side can be run again and compared with the others' latest.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from bench.core.detection import Detections
from bench.core.folders import cache
from bench.datasets.loading import load_named_or_path
from bench.runtimes import machine
from bench.scoring.matching import match
from bench.scoring.metrics import map50

EPOCHS, SIDE, BATCH = 15, 224, 16
# Ultralytics' rule for scoring, which both sides follow.
MOST_BOXES, MIN_SCORE, NMS_IOU = 100, 0.001, 0.7
# Our budget is judged by the validation score alone.
OUR_SIDE = 96
OUR_RECIPE = {"steps": 1300, "learning_rate": 0.005, "warmup_steps": 50, "ema": 0.98, "clip_norm": 10}
# Enough to time a step. The network learns nothing in so few, and is not scored.
EQUAL_STEPS = 16


def clocks():
    return time.perf_counter(), time.process_time()


def stock(data, folder):
    """Every side returns its `predict`, the images that it saw, and the clocks around its training."""
    from tests.perf.yolo import offline_trainer, write_labels

    for part in ("train", "val"):
        (folder / part / "images").mkdir(parents=True)
        for sample in getattr(data, part):
            shutil.copyfile(sample.path, folder / part / "images" / sample.path.name)  # It may rewrite them.
        write_labels(folder / part, getattr(data, part))
    described = {"path": str(folder), "train": "train", "val": "val", "names": list(data.classes)}
    (folder / "data.yaml").write_text(yaml.safe_dump(described))
    model, marks = offline_trainer("yolo11n.yaml", "cpu"), []
    for event in ("on_train_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: marks.append(clocks()))
    run = {"imgsz": SIDE, "batch": BATCH, "epochs": EPOCHS, "device": "cpu"}
    model.train(data=str(folder / "data.yaml"), val=False, plots=False, project=folder, **run)
    rule = {"imgsz": SIDE, "conf": MIN_SCORE, "iou": NMS_IOU, "max_det": MOST_BOXES}

    def predict(sample):
        boxes = model.predict(str(sample.path), verbose=False, **rule)[0].boxes.numpy()
        return Detections(boxes.xyxy, boxes.conf, boxes.cls.astype("int64"))

    return predict, EPOCHS * len(data.train), marks[0], marks[-1]


def ours(data, folder, side=OUR_SIDE, recipe=OUR_RECIPE):
    """A shorter schedule on smaller images. It counts only if it reaches the stock validation score."""
    from bench.adapters.protocol import Setup, Training
    from bench.adapters.ultralytics.yolo import Yolo

    machine.prepare_process(0, "cpu")
    first = data.train[0]
    settings = {"model": "yolo11n.yaml", "scale": side / first.width, "crop": 0, "batch_size": BATCH}
    settings |= {"min_score": MIN_SCORE, "nms_iou": NMS_IOU} | recipe
    model = Yolo(Setup(settings, data.classes, first.channels, 0, "cpu", MOST_BOXES))
    model.model.train()  # Neither side's clock includes building the network.
    start = clocks()
    model.fit(data.train, [], Training(folder))
    return lambda sample: model.predict(sample.read()), recipe["steps"] * BATCH, start, clocks()


def equal(data, folder):
    """Our loop on the stock trainer's image size and augmentation: the loop's speed, without the recipe's."""
    from tests.perf.yolo import STOCK_RECIPE

    return None, *ours(data, folder, SIDE, STOCK_RECIPE | {"steps": EQUAL_STEPS})[1:]


SIDES = {side.__name__: side for side in (stock, ours, equal)}


def result_file(name):
    return cache("perf") / f"trainers_{name}.json"


def measure(name):
    data = load_named_or_path("neu_det")
    with tempfile.TemporaryDirectory() as folder:
        predict, images, start, end = SIDES[name](data, Path(folder))
        scores = {
            title: 100 * map50(match(part, data.classes, list(map(predict, part)), MOST_BOXES))
            for title, part in (("validation", data.val), ("test", data.test))
            if predict
        }
    times = {"seconds": end[0] - start[0], "cpu_seconds": end[1] - start[1]}
    result_file(name).write_text(
        json.dumps(scores | times | {"images": images, "threads": machine.threads()})
    )


def report():
    results = {name: json.loads(file.read_text()) for name in SIDES if (file := result_file(name)).exists()}
    for name, result in results.items():
        print(f"{name:6}", "   ".join(f"{key} {round(value, 1)}" for key, value in result.items()))
    peer = results.pop("stock", None)
    for name, result in results.items():
        if not peer or peer["threads"] != result["threads"]:
            print(f"{name}: no ratio, until `stock` has run on as many threads")
        elif name == "ours" and result["validation"] < peer["validation"]:
            print("ours: no ratio, since it falls short of the stock validation score")
        else:
            work = result["images"] / peer["images"] if name == "equal" else 1
            wall, cpu = (work * peer[key] / result[key] for key in ("seconds", "cpu_seconds"))
            what = "For equal images" if name == "equal" else "To the stock validation score"
            print(f"{what}: {wall:.2f} times as fast, or {cpu:.2f} by CPU time")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.perf.trainers", description=__doc__)
    parser.add_argument("sides", nargs="*", metavar="SIDE", help=f"of {', '.join(SIDES)}; all by default")
    sides = parser.parse_args().sides or list(SIDES)
    if unknown := set(sides) - set(SIDES):
        parser.error(f"unknown side {', '.join(unknown)}")
    if len(sides) == 1:
        measure(sides[0])
        report()
        return
    for name in sides:
        command = [sys.executable, "-m", "tests.perf.trainers", name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report()


if __name__ == "__main__":
    main()
