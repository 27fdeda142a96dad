"""Building one of anomalib's models on the backbone that the settings name."""

import inspect
from typing import Any
from unittest.mock import patch

import timm
from torch import nn
from torchvision.transforms.v2 import Normalize

from bench.adapters.anomalib.settings import AnomalibSettings
from bench.adapters.weights import imagenet_weights
from bench.core.errors import BadInput, unknown
from bench.core.extras import require_extra

# The harness sizes images, chooses thresholds, scores and draws.
BARE = dict.fromkeys(("pre_processor", "post_processor", "evaluator", "visualizer"), False)


def build(settings: AnomalibSettings, with_weights: bool) -> Any:
    """anomalib's Lightning module. Without weights it reads none, and is for stored ones to fill."""
    kind, trunk = _model_class(settings.model), settings.trunk
    takes = inspect.signature(kind).parameters
    arguments = {name: off for name, off in BARE.items() if name in takes} | settings.arguments
    if strangers := arguments.keys() - takes.keys():
        raise unknown(f"argument of {settings.model}", min(strangers), takes.keys() - BARE.keys())
    architecture, create, asked = settings.backbone.partition(".")[0], timm.create_model, []

    def create_model(name: str, pretrained: bool = False, **options: Any) -> nn.Module:
        """anomalib would take timm's default weights of the day, and ask the hub on every run."""
        ours = pretrained and trunk.on_trunk and name == architecture
        asked.append(ours)
        pretrained = pretrained and with_weights and trunk.pretrained
        if ours and pretrained:
            options["pretrained_cfg_overlay"] = {"file": str(imagenet_weights(trunk.source))}
        return create(name, pretrained=pretrained, **options)

    not_on_trunk = BadInput(f'{settings.model} takes no timm backbone. Set backbone = "native" in its card.')
    if trunk.on_trunk:
        if "backbone" not in takes:
            raise not_on_trunk
        arguments["backbone"] = architecture
    with patch.object(timm, "create_model", create_model):
        module = kind(**arguments)
    if trunk.on_trunk and not any(asked):
        raise not_on_trunk
    return module


def normalisation(module: Any) -> nn.Module:
    """What the model's own pre-processor does to intensities, without its resizing."""
    transform = module.configure_pre_processor().transform
    steps = getattr(transform, "transforms", [transform])
    return next((step for step in steps if isinstance(step, Normalize)), nn.Identity())


def _model_class(name: str) -> Any:
    require_extra("anomalib", f"anomalib's {name}")
    from anomalib import models

    known = {key: kind for key, kind in vars(models.image).items() if inspect.isclass(kind)}
    if name not in known:
        raise unknown("anomalib model", name, known)
    return known[name]
