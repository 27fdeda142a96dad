"""Puts a YOLO's neck and head on the shared trunk."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.adapters.ultralytics.framework import Conv
from bench.adapters.ultralytics.yamls import STAGE_LAYERS
from bench.core.errors import BadInput

PROBE_SIDE = 128


class Tap(nn.Module):
    """Stands where a backbone stage ended: the trunk's map of that stride, at the stage's depth."""

    def __init__(self, level: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.level, self.projection = level, Conv(inputs, outputs)

    def forward(self, levels: list[Tensor]) -> Tensor:
        return self.projection(levels[self.level])


class Dropped(nn.Identity):
    """Keeps the numbers of the layers after it."""


def tapped_layers(network: Any) -> dict[int, tuple[int, int]]:
    """The backbone stages that the rest of the network reads: each one's stride and depth, by its number."""
    names = [name for _, _, name, _ in network.yaml["backbone"]]
    staged = {number for number, name in enumerate(names) if name in STAGE_LAYERS}
    needed = {len(network.model) - 1}
    for layer in reversed(network.model):
        if layer.i and layer.i in needed - staged:
            needed |= {source % layer.i for source in ([layer.f] if isinstance(layer.f, int) else layer.f)}
    if lost := sorted(set(range(len(names))) - staged - needed):
        raise BadInput(
            f"Layer {lost[0]} ({names[lost[0]]}) lies inside the backbone, which the shared trunk replaces. "
            'Put it where the neck reads it, or keep the whole backbone with backbone = "native" '
            "(the open division)."
        )
    shapes: dict[int, tuple[int, int]] = {}

    def note(layer: Any, inputs: Any, output: Tensor) -> None:
        shapes[layer.i] = PROBE_SIDE // output.shape[2], output.shape[1]

    hooks = [network.model[number].register_forward_hook(note) for number in needed & staged]
    with torch.no_grad():
        network.eval()(torch.zeros(1, network.yaml["channels"], PROBE_SIDE, PROBE_SIDE))
    network.train()
    for hook in hooks:
        hook.remove()
    return shapes


def graft(network: Any, tapped: dict[int, tuple[int, int]], depths: tuple[int, ...]) -> None:
    """Replaces the backbone's stages. `depths` are those of the trunk's maps, in the order of `tapped`."""
    for number, (_, _, name, _) in enumerate(network.yaml["backbone"]):
        if name in STAGE_LAYERS:
            layer: Any = Dropped()
            if number in tapped:
                level = list(tapped).index(number)
                layer = Tap(level, depths[level], tapped[number][1])
            layer.i, layer.f = number, -1
            network.model[number] = layer
