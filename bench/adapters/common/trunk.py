"""The trunk that detectors share: any of timm's backbones, by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from bench.adapters.common.feature_cache import FeatureCache
from bench.adapters.common.imagenet import load_backbone
from bench.adapters.common.pixels import Pixels
from bench.adapters.common.settings import OWN_WEIGHTS, TrunkSettings
from bench.adapters.weights import imagenet_weights
from bench.core.errors import BadInput, unknown

STAGE_STRIDES = (4, 8, 16, 32)
# A vision transformer gets one patch for this many pixels, whatever its own patch size.
PATCH_STRIDE = 16


class Trunk(nn.Module):
    """Takes uint8 images, (batch, height, width, channels), to one feature map for each of `strides`.

    `channels` holds their depths. A stride that the kept stages do not give is resampled from the deepest.
    """

    def __init__(self, settings: TrunkSettings, channels: int, strides: Sequence[int]) -> None:
        super().__init__()
        self.settings, self.strides = settings, tuple(strides)
        self.options, self.stage_strides, self.patch = _layout(settings, max(strides))
        self.options["in_chans"] = channels
        # The optimiser knows a backbone by this name.
        self.backbone: Any = self._network()
        statistics = self.backbone.pretrained_cfg
        self.pixels = Pixels.of(statistics["mean"], statistics["std"], channels)
        depths = dict(zip(self.stage_strides, self.backbone.feature_info.channels(), strict=True))
        self.channels = tuple(depths.get(stride, depths[self.stage_strides[-1]]) for stride in strides)
        self.foldable = settings.backbone.startswith("resnet")
        self.frozen, self.trained = self._divided()
        for layer in self._layers(self.frozen):
            layer.requires_grad_(False)
        self.cache: FeatureCache | None = None

    def _network(self, **options: Any) -> Any:
        import timm

        return timm.create_model(self.settings.backbone, features_only=True, **self.options, **options)

    def _divided(self) -> tuple[list[str], list[str]]:
        """The names of the frozen layers, and of the rest. The empty name is the whole backbone."""
        frozen = self.settings.frozen_stages if self.settings.pretrained else -1
        if not hasattr(self.backbone, "return_layers"):  # Not a plain sequence, so it cannot be divided.
            return ([""], []) if frozen >= self.settings.backbone_stages else ([], [""])
        names = list(self.backbone)
        ends = [names.index(name) + 1 for name in self.backbone.return_layers]
        first = [0, ends[0] - 1, *ends][min(frozen, len(ends)) + 1]
        return names[:first], names[first:]

    def _layers(self, names: list[str]) -> list[nn.Module]:
        return [self.backbone.get_submodule(name) for name in names]

    def start(self) -> None:
        """Loads the pretrained weights."""
        if not self.settings.pretrained:
            return
        import timm

        source = self.settings.source
        loading: dict[str, Any] = {"pretrained_cfg_overlay": {"file": str(imagenet_weights(source))}}
        try:
            if self.settings.weights != OWN_WEIGHTS:
                # Only the whole classifier is always loaded strictly.
                timm.create_model(self.settings.backbone, pretrained=True, num_classes=0, **loading)
            weights = self._network(pretrained=True, **loading).state_dict()
        except Exception as error:  # timm and its readers raise many types
            reason = " ".join(str(error).split())[:200]
            raise BadInput(f"The weights {source} are not for {self.settings.backbone}: {reason}") from error
        load_backbone(self.backbone, weights, source)

    def train(self, mode: bool = True) -> Trunk:
        super().train(mode)
        for layer in self._layers(self.frozen):
            layer.eval()
        return self

    @contextmanager
    def caching(self, example: Tensor, crops: int) -> Iterator[FeatureCache | None]:
        """Keeps what the frozen layers make of `crops` different images like `example`, where that pays."""
        if self.frozen and example.is_cpu:
            self.train()
            layers = nn.ModuleList(self._layers(self.frozen))
            outputs = str(self.stage_strides) if self.frozen == [""] else ""
            self.cache = FeatureCache.if_fits(self._frozen_maps, layers, outputs, example, crops)
        try:
            yield self.cache
        finally:
            if self.cache:
                self.cache.trim()
            self.cache = None

    def forward(self, images: Tensor) -> list[Tensor]:
        *stages, latest = (self.cache if self.cache and self.training else self._frozen_maps)(images)
        if self.frozen and self._ends_stage(self.frozen[-1]):
            stages.append(latest)
        maps = dict(zip(self.stage_strides, self._through(self.trained, latest, stages)[0], strict=True))
        return [self._at(stride, maps) for stride in self.strides]

    def _frozen_maps(self, images: Tensor) -> list[Tensor]:
        """The maps of the frozen stages. The last is the input of the first trained layer."""
        pixels = self.pixels(images)
        if self.patch not in (0, PATCH_STRIDE):
            size = [length // PATCH_STRIDE * self.patch for length in pixels.shape[2:]]
            pixels = nn.functional.interpolate(pixels, size, mode="bilinear")
        stages, latest = self._through(self.frozen, pixels, [])
        return stages if self.frozen and self._ends_stage(self.frozen[-1]) else [*stages, latest]

    def _ends_stage(self, name: str) -> bool:
        return not name or name in self.backbone.return_layers

    def _through(self, names: list[str], latest: Tensor, stages: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        for name, layer in zip(names, self._layers(names), strict=True):
            latest = layer(latest)
            if self._ends_stage(name):
                stages = [*stages, *([latest] if name else latest)]
        return stages, latest

    def _at(self, stride: int, maps: dict[int, Tensor]) -> Tensor:
        found = stride if stride in maps else self.stage_strides[-1]
        level = maps[found]
        if getattr(self.backbone, "output_fmt", "NCHW") == "NHWC":
            level = level.permute(0, 3, 1, 2)
        if found < stride:
            return nn.functional.max_pool2d(level, stride // found, ceil_mode=True)
        if found > stride:
            return nn.functional.interpolate(level, scale_factor=found // stride, mode="bilinear")
        return level


def _layout(settings: TrunkSettings, coarsest: int) -> tuple[dict[str, Any], list[int], int]:
    """timm's options for the stages that are kept, their strides, and a transformer's patch size or 0."""
    import timm

    if not timm.is_model(settings.backbone):
        raise unknown("timm backbone", settings.backbone, timm.list_models())
    try:
        with torch.device("meta"):
            outline: Any = timm.create_model(settings.backbone, features_only=True)
    except RuntimeError as error:
        raise BadInput(f"timm gives no feature maps of {settings.backbone}: {error}") from error
    reductions = [stage["reduction"] for stage in outline.feature_info.info]
    if len(set(reductions)) == 1:
        last_block = len(reductions) * settings.backbone_stages // len(STAGE_STRIDES) - 1
        return {"out_indices": (last_block,), "dynamic_img_size": True}, [PATCH_STRIDE], reductions[0]
    last = {reduction: index for index, reduction in enumerate(reductions)}
    kept = [stride for stride in STAGE_STRIDES[: settings.backbone_stages] if stride <= coarsest]
    if not kept or not last.keys() >= set(kept):
        raise BadInput(f"{settings.backbone} has maps at strides {reductions}, and a detector needs {kept}.")
    return {"out_indices": tuple(last[stride] for stride in kept)}, kept, 0
