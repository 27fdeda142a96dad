"""PyTorch modules as ONNX files, from which both CPU runtimes start."""

import hashlib
import inspect
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import nn

from bench.core.files import atomic
from bench.core.folders import PACKAGE, cache, trim_cache
from bench.runtimes.network import Network, Tensors

OPSET = 17
CACHE_BYTES = 2 * 2**30


def write_onnx(module: nn.Module, example: Tensors, path: Path, names: Sequence[str], **options: Any) -> None:
    # The tracing exporter takes a second where the torch.export one takes twenty.
    with atomic(path) as draft, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(), example, draft, input_names=names, opset_version=OPSET, dynamo=False, **options
        )


def cached_onnx(network: Network, inputs: Tensors) -> Path:
    """The network with free batch and image sizes, converted once for given weights and code."""
    import onnx  # It takes most of a second, which a run that has stored its graphs is spared.

    example = network.example or inputs
    path = cache("networks") / f"{_fingerprint(network.module, example)}.onnx"
    with suppress(onnx.checker.ValidationError):  # A file that is absent or damaged is made.
        onnx.checker.check_model(path)
        path.touch()
        return path
    trim_cache(path.parent, CACHE_BYTES)
    axes = {
        f"input{place}": {axis: f"size{axis}" for axis in range(3 if _is_image(tensor) else 1)}
        for place, tensor in enumerate(example)
    }
    write_onnx(network.module, example, path, list(axes), dynamic_axes=axes)
    return path


def _is_image(tensor: torch.Tensor) -> bool:
    return tensor.dtype == torch.uint8 and tensor.ndim == 4


def _fingerprint(module: nn.Module, example: Tensors) -> str:
    digest = hashlib.sha256(f"{torch.__version__} {module} {[tensor.shape for tensor in example]}".encode())
    for tensor in (*module.parameters(), *module.buffers()):
        digest.update(tensor.detach().contiguous().numpy().data)
    # A plain attribute may switch a branch of `forward`, and an outside adapter has its own source.
    sources = set((PACKAGE / "adapters").rglob("*.py"))
    for part in module.modules():
        plain = {name: value for name, value in vars(part).items() if isinstance(value, int | float | str)}
        digest.update(repr(plain).encode())
        sources.add(Path(inspect.unwrap(type(part).forward).__code__.co_filename))
    for source in sorted(filter(Path.is_file, sources)):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]
