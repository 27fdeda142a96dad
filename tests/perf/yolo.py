"""YOLOv3's training against Ultralytics' trainer, and YOLO11n's prediction against its `predict`."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import matplotlib
import torch
import yaml

from bench.adapters.protocol import Training
from bench.adapters.ultralytics.yolo import Yolo
from bench.core.detection import Detections
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_value
from bench.datasets import strip_sim
from bench.runtimes.machine import threads
from tests.perf import accuracy, workbench
from tests.perf.workbench import CLASSES, SIDE

BATCH = 16
# Ultralytics' default. A lower one would slow the peer's NMS more than ours.
CONFIDENCE = 0.25
SHORT_RECIPE = {"steps": 1200, "crop": 160, "learning_rate": 0.004, "warmup_steps": 30, "clip_norm": 10}
STOCK_RECIPE = {"mosaic": 1.0, "scale_jitter": 0.5, "light_jitter": 0.4, "ema": 0.9999, "clip_norm": 10}


def trained_yolo11n(options):
    """A model that finds defects, so that it can be scored. It is trained once, and both sides load it."""
    file = cache("perf") / f"yolo11n-{hash_value([SHORT_RECIPE, strip_sim.load('quick').content])}.pt"
    if not file.exists():
        # Apart, or the peer that asks first would be timed with our allocator settings.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(train_into, file, SHORT_RECIPE, options).result()
    return file


def train_into(file, recipe, options):
    model = workbench.adapter(Yolo, options, model="yolo11n.yaml", checkpoint_seconds=1e6, **recipe)
    model.fit(workbench.crops(options.folder), [], Training(options.folder))
    model.network.names, model.network.args = dict(enumerate(CLASSES)), {}
    with atomic(file) as draft:
        torch.save({"model": model.network.cpu(), "train_args": {}}, draft)


def timed_images(work):
    """A real frame, or each small image in turn."""
    return cycle(
        [workbench.wide_frame()] if work == "wide" else [one.read() for one in accuracy.sheets(work, "val")]
    )


def ours(work, options):
    if work == "train":
        model = workbench.adapter(
            Yolo, options, model="yolov3.yaml", batch_size=BATCH, crop=0, **STOCK_RECIPE
        )
        return workbench.our_step_seconds(model, options)
    model = workbench.adapter(Yolo, options, model=str(trained_yolo11n(options)))
    model.start()
    accuracy.on_auto(model, work, options)
    model.settings = model.settings.model_copy(update={"min_score": CONFIDENCE})
    accuracy.note_map50(model.predict, work, options)
    images = timed_images(work)
    return workbench.seconds_per_call(lambda: model.predict(next(images)), options)


def peer(work, options):
    from ultralytics import YOLO

    if work == "train":
        return trainer_step_seconds(offline_trainer("yolov3.yaml", options.device), options)
    images = timed_images(work)
    size = next(images).shape[:2]
    model = YOLO(shutil.copy(trained_yolo11n(options), options.folder))
    if options.precision == "openvino":
        model = YOLO(model.export(format="openvino", imgsz=size), task="detect")
    rule = {"conf": CONFIDENCE, "iou": 0.5, "max_det": workbench.MOST_BOXES, "device": options.device}

    def predict(image):
        return model.predict(image, imgsz=size, verbose=False, **rule)[0].boxes.cpu()

    def detections(image):
        boxes = predict(image).numpy()
        return Detections(boxes.xyxy, boxes.conf, boxes.cls.astype(int))

    predict(next(images))
    # Its first call leaves one core idle.
    torch.set_num_threads(threads())
    accuracy.note_map50(detections, work, options)
    return workbench.seconds_per_call(lambda: predict(next(images)), options)


def offline_trainer(architecture, device):
    from ultralytics import YOLO
    from ultralytics.engine import trainer
    from ultralytics.utils import USER_CONFIG_DIR

    # Even offline, the trainer would fetch a font, and a model to try mixed precision on.
    shutil.copy(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", USER_CONFIG_DIR / "Arial.ttf")
    trainer.check_amp = lambda model: device == "cuda"
    model = YOLO(architecture)
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads()))
    return model


def trainer_step_seconds(model, options):
    clock = workbench.StepClock(options)
    model.add_callback("on_train_batch_end", clock)
    run = {"imgsz": SIDE, "batch": BATCH, "nbs": BATCH, "epochs": 100, "device": options.device}
    # As ours. For so long a run it would choose MuSGD, which does more work, and does it in bf16.
    run |= {"optimizer": "AdamW", "lr0": 0.001}
    data = write_crops(options.folder)
    return clock.time(lambda: model.train(data=data, val=False, plots=False, project=options.folder, **run))


def write_labels(folder, samples):
    (folder / "labels").mkdir()
    for sample in samples:
        size = (sample.width, sample.height)
        centres, sides = (
            (sample.boxes[:, :2] + sample.boxes[:, 2:]) / 2,
            sample.boxes[:, 2:] - sample.boxes[:, :2],
        )
        rows = zip(sample.labels, *(centres / size).T, *(sides / size).T, strict=True)
        (folder / "labels" / f"{sample.path.stem}.txt").write_text(
            "\n".join(" ".join(map(str, row)) for row in rows)
        )


def write_crops(folder):
    samples = workbench.crops(folder)
    write_labels(folder, samples)
    # One long epoch, so that no checkpoint is written inside the timed steps.
    (folder / "train.txt").write_text("\n".join(str(sample.path) for sample in samples * 4))
    described = {"path": str(folder), "train": "train.txt", "val": "images", "names": list(CLASSES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(described))
    return str(folder / "data.yaml")
