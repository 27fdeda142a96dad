"""The optimiser and its learning-rate schedule."""

import math
from collections import defaultdict

import torch
from torch import nn

from bench.training.settings import LoopSettings

FINAL_RATE = 0.01


def build_optimiser(model: nn.Module, settings: LoopSettings) -> torch.optim.Optimizer:
    """A fused optimiser that leaves biases and normalisation weights undecayed."""
    members = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            factor = settings.backbone_rate if "backbone" in name.split(".") else 1.0
            members[factor, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    groups = [
        {"params": parameters, "peak_lr": settings.learning_rate * factor, "weight_decay": decay}
        for (factor, decay), parameters in members.items()
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=settings.momentum, fused=True)
    return torch.optim.AdamW(groups, betas=(settings.momentum, 0.999), fused=True)


def rate_factor(step: int, settings: LoopSettings) -> float:
    """The learning rate of a step, counted from 0, as a share of the peak."""
    done = step / settings.steps
    decay = {
        "cosine": FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * done)) / 2,
        "linear": FINAL_RATE + (1 - FINAL_RATE) * (1 - done),
        "steps": 0.1 ** sum(done >= share for share in settings.decay_at),
        "constant": 1.0,
    }[settings.schedule]
    return decay * min(1.0, (step + 1) / (settings.warmup_steps + 1))
