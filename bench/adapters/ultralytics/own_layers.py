"""Lets a YAML use the modules of the user's Python file, and sizes them for the model's width."""

import copy
import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from bench.adapters.ultralytics.framework import tasks
from bench.core.errors import BadInput
from bench.core.own_code import import_file, make_importable

OwnLayers = Mapping[str, type[nn.Module]]

PROBE_SIDE = 128
CHANNEL_NAMES = re.compile(r"c|c1|ch|dim|inc|inp|in_planes|planes|\w*channels?")


def own_layers(file: Path | None) -> OwnLayers:
    """The modules that the file defines or imports, by name, without those that a YAML has anyway."""
    if file is None:
        return {}
    make_importable(file.parent)
    try:
        names = vars(import_file(file))
    except Exception as error:  # the file is a program
        raise BadInput(f"{file} cannot be imported. {type(error).__name__}: {error}") from error
    return {
        name: value
        for name, value in names.items()
        if isinstance(value, type)
        and issubclass(value, nn.Module)
        and value is not getattr(tasks, name, None)
    }


def layer_input(layer: Any, latest: Any, kept: list[Any]) -> Any:
    """What a layer's `from` names: the output before it, an earlier one, or a list of them."""
    if isinstance(layer.f, int):
        return latest if layer.f == -1 else kept[layer.f]
    return [latest if source == -1 else kept[source] for source in layer.f]


@contextmanager
def parsing_with(own: OwnLayers) -> Iterator[None]:
    """Ultralytics' parser tells channels only to its own layers, so it sees stand-ins for the others."""
    parse = tasks.parse_model

    def parse_model(described: dict[str, Any], ch: int, verbose: bool) -> tuple[nn.Sequential, list[int]]:
        rows, built = described["backbone"] + described["head"], dict[int, Any]()

        def parsed(count: int) -> tuple[nn.Sequential, list[int]]:
            layers, saved = parse(
                copy.deepcopy(described | {"backbone": rows[:count], "head": []}), ch, verbose
            )
            for number, layer in built.items():
                layers[number] = layer
                saved += [source % number for source in _listed(layer.f) if source != -1]
            return layers, sorted(saved)

        for number, row in enumerate(rows):
            if row[2] in own:
                built[number], depth = _probed(own[row[2]], row, described, parsed(number)[0], ch)
                rows[number] = [-1, 1, "Index", [depth]]
        return parsed(len(rows))

    with patch.object(tasks, "parse_model", parse_model):
        yield


def _probed(
    kind: type[nn.Module], row: list[Any], described: Mapping[str, Any], before: Iterable[Any], channels: int
) -> tuple[nn.Module, int]:
    """The layer of a YAML's row, built for what really reaches it, and the channels that it gives."""
    layer: Any = nn.Identity()
    layer.f, latest, kept = row[0], torch.zeros(1, channels, PROBE_SIDE, PROBE_SIDE), list[Any]()
    with torch.no_grad():
        for earlier in before:
            latest = earlier.eval()(layer_input(earlier, latest, kept))
            kept.append(latest)
        inputs = layer_input(layer, latest, kept)
        try:
            layer = _repeated(kind, row, described, inputs)
            depth = layer.eval()(inputs).shape[1]
        except Exception as error:  # the user's code
            raise BadInput(
                f"Layer {len(kept)}, {row[2]} with {row[3]}, fails on an input of {_depth(inputs)} channels. "
                f"{type(error).__name__}: {error}"
            ) from error
    layer.i, layer.f, layer.type = len(kept), row[0], row[2]
    return layer.train(), depth


def _repeated(
    kind: Callable[..., nn.Module], row: list[Any], described: Mapping[str, Any], inputs: Any
) -> nn.Module:
    """Fills in the arguments as Ultralytics does: the input's channels, then any `c2` and `n`."""
    depth, width, widest = _multiples(described)
    _, repeats, _, written = row
    repeats = max(round(repeats * depth), 1) if repeats > 1 else repeats
    arguments: list[Any] = [
        {"None": None, "nc": described["nc"]}.get(one, one) if isinstance(one, str) else one
        for one in written
    ]
    parameters = [
        parameter
        for parameter in inspect.signature(kind).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    names = [parameter.name for parameter in parameters]
    if names[1:2] == ["c2"] and arguments:
        arguments[0] = math.ceil(min(arguments[0], widest) * width / 8) * 8
        if names[2:3] == ["n"]:
            arguments.insert(1, repeats)
            repeats = 1
    sized = parameters and (
        parameters[0].default is inspect.Parameter.empty or CHANNEL_NAMES.fullmatch(names[0])
    )
    layers: list[nn.Module] = []
    for _ in range(repeats):
        if layers:
            inputs = layers[-1].eval()(inputs)
        layers.append(kind(_depth(inputs), *arguments) if sized else kind(*arguments))
    return nn.Sequential(*layers) if repeats > 1 else layers[0]


def _multiples(described: Mapping[str, Any]) -> tuple[float, float, float]:
    if scales := described.get("scales"):
        return tuple(scales[described.get("scale") or next(iter(scales))])
    return described.get("depth_multiple", 1.0), described.get("width_multiple", 1.0), math.inf


def _depth(inputs: Tensor | list[Tensor]) -> int | list[int]:
    return [one.shape[1] for one in inputs] if isinstance(inputs, list) else inputs.shape[1]


def _listed(sources: int | list[int]) -> list[int]:
    return [sources] if isinstance(sources, int) else sources
