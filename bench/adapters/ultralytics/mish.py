"""Mish without its three transcendental functions, which took two thirds of YOLOv4's step on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn


class _Mish(torch.autograd.Function):
    """With p = sigmoid(x) and n = p(2 - p), tanh(softplus(x)) is n / (2 - n)."""

    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        p = inputs.sigmoid()
        n = (2 - p).mul_(p)
        gate = n.div_(2 - n)
        context.save_for_backward(inputs, p, gate)
        return inputs * gate

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        inputs, p, gate = context.saved_tensors
        return torch.ops.aten.tanh_backward(inputs * p, gate).add_(gate).mul_(gradient)


class Mish(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return _Mish.apply(inputs) if inputs.requires_grad and inputs.is_cpu else nn.functional.mish(inputs)
