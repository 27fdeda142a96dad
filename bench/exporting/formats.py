"""Writing a traced module in each format, and running the file that was written."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import onnx
from torch import Tensor, nn

from bench.adapters.pretrained.exported import METADATA_KEY, Graph
from bench.adapters.pretrained.onnx_file import run_session
from bench.runtimes.on_onnx import open_session
from bench.runtimes.onnx_files import write_onnx


def write_model(module: nn.Module, example: Tensor, outputs: Sequence[str], about: str, path: Path) -> None:
    """`about` is the description's JSON. The file holds a copy, so that the two cannot be parted."""
    traced = path.with_suffix(".onnx")
    counted = {name: {0: "count"} for name in outputs if name in ("boxes", "scores", "labels")}
    write_onnx(module, (example,), traced, ["image"], output_names=list(outputs), dynamic_axes=counted)
    if path == traced:
        model = onnx.load(path)
        onnx.helper.set_model_props(model, {METADATA_KEY: about})
        onnx.save(model, path)
        return
    from bench.runtimes.on_openvino import openvino

    converted = openvino.Core().read_model(traced)
    converted.set_rt_info(about, METADATA_KEY)
    openvino.save_model(converted, path, compress_to_fp16=False)
    traced.unlink()


def open_model(path: Path) -> Graph:
    if path.suffix == ".onnx":
        return partial(run_session, open_session(path))
    from bench.runtimes.on_openvino import compile_model

    compiled = compile_model(path, "fp32")
    return lambda image: compiled(image).to_tuple()
