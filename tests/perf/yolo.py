"""YOLOv3's training against Ultralytics' trainer, and YOLO11n's prediction against its `predict`."""

import shutil
from pathlib import Path

import matplotlib
import torch
import yaml

from bench.adapters.protocol import Training
from bench.adapters.ultralytics.yolo import Yolo
from bench.core.folders import cache
from bench.runtimes.machine import threads
from tests.perf import workbench
from tests.perf.workbench import CLASSES, SIDE

BATCH = 16
# Ultralytics' default. A lower one would slow the peer's NMS more than ours.
CONFIDENCE = 0.25
STOCK_RECIPE = {"mosaic": 1.0, "scale_jitter": 0.5, "light_jitter": 0.4, "ema": 0.9999, "clip_norm": 10}


def trained_yolo11n(options):
    """A model that finds defects, so that NMS has real work. It is trained once, and both sides load it."""
    folder = cache("perf")
    if not (folder / "yolo11n.pt").exists():
        recipe = {"steps": 400, "learning_rate": 0.003, "warmup_steps": 30, "checkpoint_seconds": 1e6}
        model = workbench.adapter(Yolo, options, model="yolo11n.yaml", crop=160, clip_norm=10, **recipe)
        model.fit(workbench.crops(options.folder), [], Training(options.folder))
        model.network.names, model.network.args = dict(enumerate(CLASSES)), {}
        torch.save({"model": model.network.cpu(), "train_args": {}}, folder / "yolo11n.pt")
    return folder / "yolo11n.pt"


def ours(work, options):
    if work == "train":
        model = workbench.adapter(
            Yolo, options, model="yolov3.yaml", batch_size=BATCH, crop=0, **STOCK_RECIPE
        )
        return workbench.our_step_seconds(model, options)
    model = workbench.adapter(Yolo, options, model=str(trained_yolo11n(options)), min_score=CONFIDENCE)
    model.start()
    image = workbench.frame(work)
    assert len(workbench.on_fast_runtime(model, image, options).predict(image).scores)
    return workbench.seconds_per_call(lambda: model.predict(image), options)


def peer(work, options):
    from ultralytics import YOLO

    if work == "train":
        return trainer_step_seconds(offline_trainer("yolov3.yaml", options.device), options)
    image = workbench.frame(work)
    model = YOLO(shutil.copy(trained_yolo11n(options), options.folder))
    if options.openvino_peer:
        import bench.runtimes.on_openvino  # noqa: F401 (turns its usage statistics off)

        model = YOLO(model.export(format="openvino", imgsz=image.shape[:2]), task="detect")
    rule = {"conf": CONFIDENCE, "iou": 0.5, "max_det": workbench.MOST_BOXES, "device": options.device}

    def predict():
        return model.predict(image, imgsz=image.shape[:2], verbose=False, **rule)[0].boxes.cpu()

    assert len(predict())
    # Its first call leaves one core idle.
    torch.set_num_threads(threads())
    return workbench.seconds_per_call(predict, options)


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
