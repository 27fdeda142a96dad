"""ResNet-101 SCFPN against MMDetection's Runner and inference API.

Both sides have the same config and frozen layers, 1,000 proposals and 512 RoIs an image. Training starts at
random. In prediction, both have one set of weights, of which the neck's and the heads' are random.
"""

import json

import numpy as np
import safetensors.torch
import torch

from bench.adapters.common.imagenet import read_weights
from bench.adapters.common.pixels import by_position
from bench.adapters.mmdetection.framework import Config, ConfigDict, build_model
from bench.adapters.mmdetection.settings import TwoStageSettings
from bench.adapters.mmdetection.two_stage import TwoStage
from bench.adapters.mmdetection.two_stage_config import two_stage_config
from bench.datasets import strip_sim
from bench.runtimes.machine import threads
from tests.perf import accuracy, workbench
from tests.perf.workbench import CLASSES

SETTINGS = {
    "box_loss": "ciou",
    "label_smoothing": 0.1,
    "batch_size": 4,
    "optimizer": "sgd",
    "learning_rate": 1e-4,
    "min_score": 0.05,
    "crop": 0,
}
PREPROCESSOR = {
    "type": "DetDataPreprocessor",
    "mean": [123.675, 116.28, 103.53],
    "std": [58.395, 57.12, 57.375],
    "pad_size_divisor": 32,
}


def model_config():
    config = two_stage_config(TwoStageSettings(weights="file", **SETTINGS), len(CLASSES), 3)
    nms = {"type": "nms", "iou_threshold": 0.5}
    config["test_cfg"]["rcnn"] = {"score_thr": 0.05, "nms": nms, "max_per_img": workbench.MOST_BOXES}
    return config | {"data_preprocessor": PREPROCESSOR}


def deepened_resnet50():
    """ImageNet's ResNet-50, with its third stage's blocks repeated faintly to the depth of ResNet-101.

    Random weights let a signal die away, and would say little about what int8 does to a trained network.
    """
    weights = {name: one for name, one in read_weights("timm/resnet50.tv_in1k").items() if name[:3] != "fc."}
    for block in range(6, 23):
        model = f"layer3.{1 + block % 5}."
        for name in [name for name in weights if name.startswith(model)]:
            faint = name.endswith(("bn3.weight", "bn3.bias"))
            weights[name.replace(model, f"layer3.{block}.")] = (
                weights[name] * 0.1 if faint else weights[name].clone()
            )
    return weights


def ours(work, options):
    weights = options.folder / "random.safetensors"
    safetensors.torch.save_file(build_model(model_config()).backbone.state_dict(), weights)
    model = workbench.adapter(TwoStage, options, weights=str(weights), **SETTINGS)
    if work == "train":
        return workbench.our_step_seconds(model, options)
    model.detector.load_state_dict(safetensors.torch.load_file(options.folder / "peer.safetensors"))
    model.model.eval()
    band = np.repeat(strip_sim.load("quick").train[0].read()[:32], 3, axis=2)  # It shows the strip's edges.
    return accuracy.untrained_seconds(model, workbench.wide_frame(), [band, *accuracy.examples(4)], options)


def peer(work, options):
    from mmdet.apis import inference_detector

    torch.set_num_threads(threads())
    if work == "train":
        return runner_step_seconds(options)
    torch.manual_seed(0)
    model = build_model(model_config()).to(options.device).eval()
    model.backbone.load_state_dict(deepened_resnet50())
    safetensors.torch.save_file(model.state_dict(), options.folder / "peer.safetensors")

    def keep_features(neck, inputs, levels):
        accuracy.keep_outputs([by_position(levels[:4], levels[0].shape[1])], options)
        first_call.remove()

    first_call = model.neck.register_forward_hook(keep_features)
    shapes = ("img_id", "ori_shape", "img_shape", "scale_factor")
    pipeline = [
        {"type": "LoadImageFromFile"},
        {"type": "Resize", "scale_factor": 1.0, "keep_ratio": True},
        {"type": "PackDetInputs", "meta_keys": shapes},
    ]
    model.cfg = Config({"test_dataloader": {"dataset": {"pipeline": pipeline}}})
    image = workbench.wide_frame()
    return workbench.seconds_per_call(lambda: inference_detector(model, image).pred_instances.cpu(), options)


def runner_step_seconds(options):
    from mmengine.hooks import Hook
    from mmengine.runner import Runner

    clock = workbench.StepClock(options)

    class Timer(Hook):
        def after_train_iter(self, *arguments, **named):
            clock()

    pipeline = [
        {"type": "LoadImageFromFile"},
        {"type": "LoadAnnotations", "with_bbox": True},
        {"type": "RandomFlip", "prob": 0.5},
        {"type": "PackDetInputs"},
    ]
    dataset = {"type": "CocoDataset", "metainfo": {"classes": CLASSES}, "pipeline": pipeline}
    runner = Runner(
        model=ConfigDict(model_config()),
        work_dir=str(options.folder),
        default_scope="mmdet",
        train_dataloader={
            "batch_size": SETTINGS["batch_size"],
            "num_workers": 2,
            "persistent_workers": True,
            "sampler": {"type": "DefaultSampler", "shuffle": True},
            "dataset": dataset | {"ann_file": str(write_coco(options.folder)), "data_prefix": {"img": ""}},
        },
        train_cfg={"by_epoch": True, "max_epochs": 10},
        optim_wrapper={"optimizer": {"type": "SGD", "lr": 1e-4, "momentum": 0.9, "weight_decay": 1e-4}},
        custom_hooks=[Timer()],
    )
    return clock.time(runner.train)


def write_coco(folder):
    images, annotations = [], []
    for number, sample in enumerate(workbench.crops(folder)):
        images.append(
            {"id": number, "file_name": str(sample.path), "width": sample.width, "height": sample.height}
        )
        for (left, top, right, bottom), label in zip(
            sample.boxes.tolist(), sample.labels.tolist(), strict=True
        ):
            box = {"bbox": [left, top, right - left, bottom - top], "area": (right - left) * (bottom - top)}
            annotations.append({"id": len(annotations), "image_id": number, "category_id": label} | box)
    categories = [{"id": label, "name": name} for label, name in enumerate(CLASSES)]
    path = folder / "truth.json"
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path
