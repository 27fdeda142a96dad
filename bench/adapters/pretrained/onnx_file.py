"""An ONNX detector, on ONNX Runtime: one that Ultralytics exported, or one from `bench export`."""

import ast
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from onnx import external_data_helper, numpy_helper
from torch import Tensor
from torchvision.ops import box_convert

from bench.adapters.common.storage import UnreadableModel
from bench.adapters.common.suppression import CANDIDATES_PER_DETECTION, Candidates, at, most_confident
from bench.adapters.pretrained.base import FileDetector, TrainedElsewhere
from bench.adapters.pretrained.exported import METADATA_KEY, ExportedDetector, read_description
from bench.adapters.pretrained.letterbox import Letterbox, with_channels
from bench.adapters.pretrained.settings import OnnxSettings
from bench.core.detection import Detections
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.runtimes.on_onnx import open_session

PIXEL_TYPES = {"tensor(float)": torch.float32, "tensor(float16)": torch.float16}
FINAL_COLUMNS = 6
HALF_PRECISION_SLACK = 1.001
LAYOUTS = (
    "The ONNX adapter reads files from `bench export` and Ultralytics' detection exports: images "
    "(1, channels, height, width) to (1, 4 + classes, positions), or to (1, boxes, 6). "
    "Another model needs a short adapter: bench adapter new NAME."
)
THRESHOLD_INPUTS = {"Greater": 1, "GreaterOrEqual": 1, "NonMaxSuppression": 4}


class UltralyticsExport:
    def __init__(self, session: Any, settings: OnnxSettings, most: int) -> None:
        self.session, self.most = session, most
        metadata = session.get_modelmeta().custom_metadata_map
        self.port, *others = session.get_inputs()
        if (task := metadata.get("task", "detect")) != "detect":
            raise BadInput(f"This Ultralytics model's task is '{task}': it is no box detector.")
        if others or len(self.port.shape) != 4 or self.port.type not in PIXEL_TYPES:
            raise BadInput(f"This model's input is {self.port.type} {self.port.shape}. {LAYOUTS}")
        batch, self.channels, *shape = self.port.shape
        if self.channels not in (1, 3) or (isinstance(batch, int) and batch != 1):
            raise BadInput(f"This model's input is {self.port.shape}. {LAYOUTS}")
        self.names = settings.names or _names(metadata)
        arguments = _stored(metadata, "args", {})
        self.final = bool(_stored(metadata, "end2end", False) or arguments.get("nms"))
        if self.final:
            settings = settings.model_copy(update={"nms_iou": 1.0})
        stride = 0
        if not all(isinstance(side, int) for side in shape):
            stride = _stored(metadata, "stride", 32)
            shape = [settings.size] * 2 if settings.size else _stored(metadata, "imgsz", None)
            if not shape:
                raise BadInput("This model does not say which image size it wants. Give `size` in its card.")
        elif settings.size not in (0, max(shape)):
            raise BadInput(f"size is {settings.size}, but the model's input is fixed at {max(shape)} px.")
        self.framing = f"resized to {max(shape)} px"
        self.letterbox = Letterbox((shape[0], shape[1]), stride, len(self.names), settings)

    def predict(self, image: Image) -> Detections:
        return self.letterbox.predict(with_channels(image, self.channels), self._candidates, self.most)

    def _candidates(self, images: Tensor) -> Candidates:
        pixels = images.permute(0, 3, 1, 2).contiguous().to(PIXEL_TYPES[self.port.type]).div_(255)
        output = torch.from_numpy(self.session.run(None, {self.port.name: pixels.numpy()})[0]).float()
        if output.ndim == 3 and self.final and output.shape[2] == FINAL_COLUMNS:
            return Candidates(output[..., :4], output[..., 4], output[..., 5].long())
        if output.ndim != 3 or output.shape[1] != 4 + len(self.names):
            raise BadInput(
                f"This model has {len(self.names)} classes and gives {tuple(output.shape)}. {LAYOUTS}"
            )
        rows = output.transpose(1, 2)
        scores, index, labels = most_confident(rows[..., 4:], CANDIDATES_PER_DETECTION * self.most)
        return Candidates(box_convert(at(rows[..., :4], index), "cxcywh", "xyxy"), scores, labels)


class OnnxFile(TrainedElsewhere):
    schema, stored_as = OnnxSettings, "model.onnx"
    settings: OnnxSettings
    predicts_on = "cpu"
    """Whatever the job's device is, so that its latency is never taken for a GPU's."""

    def open(self) -> FileDetector:
        try:
            graph = onnx.load(self.file, "protobuf", load_external_data=False)
            session = None if names_other_files(graph) else open_session(self.file)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise UnreadableModel(f"{self.file} is not an ONNX model that can be run: {error}") from error
        if session is None:
            raise BadInput(
                f"{self.file} keeps its weights in other files, which a run neither stores nor opens. "
                "Join them: onnx.save(onnx.load(FILE), NEW_FILE)."
            )
        described = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if described is None:
            detector = UltralyticsExport(session, self.settings, self.setup.max_detections)
            self._refuse_cut(confidence_cut(graph))
            return detector
        for key in ("size", "min_score", "nms_iou", "names"):
            if getattr(self.settings, key) != OnnxSettings.model_fields[key].default:
                raise BadInput(f"A file from `bench export` has its {key} built in. Remove it from the card.")
        return ExportedDetector(partial(run_session, session), read_description(described))

    def _refuse_cut(self, cut: float) -> None:
        if cut > self.settings.min_score * HALF_PRECISION_SLACK:
            raise BadInput(
                f"{self.file} drops every box below a confidence of {cut:.3g}, which would lower its AP. "
                f"Export it again with nms=False, or with conf={self.settings.min_score:g}."
            )


def run_session(session: Any, image: np.ndarray) -> list[np.ndarray]:
    return session.run(None, {session.get_inputs()[0].name: image})


def names_other_files(model: onnx.ModelProto) -> bool:
    return any(map(external_data_helper.uses_external_data, external_data_helper._get_all_tensors(model)))


def confidence_cut(model: onnx.ModelProto) -> float:
    """The highest constant between 0 and 1 that a score has to exceed, or 0 if there is none."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    cuts = [0.0]
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type in ("Cast", "Identity") and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        elif place := THRESHOLD_INPUTS.get(node.op_type):
            for name in constants.keys() & node.input[place : place + 1]:
                cuts += numpy_helper.to_array(constants[name]).ravel().tolist()
    return max(cut for cut in cuts if cut < 1)


def _names(metadata: dict[str, str]) -> list[str]:
    names = _stored(metadata, "names", None)
    if not isinstance(names, dict) or set(names) != set(range(len(names))):
        raise BadInput("This model does not name its classes. List them in its card, in order, as `names`.")
    return [str(names[label]) for label in range(len(names))]


def _stored(metadata: dict[str, str], key: str, default: Any) -> Any:
    """Ultralytics writes its metadata as Python literals."""
    try:
        return ast.literal_eval(metadata[key])
    except KeyError, ValueError, SyntaxError:
        return default
