"""The training loop of every built-in adapter."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor, nn

from bench.core.fitting import Predict, Training
from bench.runtimes.machine import has_bf16
from bench.training.checkpoint import Checkpoint
from bench.training.ema import WeightAverage
from bench.training.optimiser import build_optimiser, rate_factor
from bench.training.settings import LoopSettings

LOSS_POINTS = 100
LONGEST_INTERVAL = 50
LOADING_THREADS = 3
FEWEST_STEPS_TO_VALIDATE = 100


class Diverged(ArithmeticError):
    """Training produced a number that is not finite."""


def mixed_precision(settings: LoopSettings, device: torch.device) -> torch.autocast:
    enabled = settings.precision == "bf16" or (settings.precision == "auto" and has_bf16(device.type))
    # CUDA graphs cannot hold autocast's cache of converted weights.
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=device.type == "cpu")


def train[Batch](
    model: nn.Module,
    batches: Callable[[int], Batch],
    loss: Callable[[Batch], Mapping[str, Tensor]],
    settings: LoopSettings,
    device: torch.device,
    training: Training,
    predictor: Callable[[], Predict] | None = None,
) -> None:
    """Trains `model`, which is already on its device, and leaves it in eval mode.

    `batches(step)` must depend on the seed and the step alone. `loss` runs under mixed precision.
    `predictor()` gives a `predict` for the weights that `model` holds just then, for the validation curve.
    """
    model.train()
    optimiser = build_optimiser(model, settings)
    trained = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    average = WeightAverage(model, settings.ema)
    checkpoint = Checkpoint(training.folder / "checkpoint.pt", model, optimiser, average, device)
    steps = range(checkpoint.restore(), settings.steps)
    interval = min(max(1, settings.steps // LOSS_POINTS), LONGEST_INTERVAL)
    validated = validation_steps(settings.steps)
    unreported: list[Tensor] = []
    saved = time.monotonic()
    training.report(steps.start, settings.steps, {})

    for step, batch in zip(steps, _loaded(batches, steps, device), strict=True):
        factor = rate_factor(step, settings)
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * factor
        with mixed_precision(settings, device):
            losses = loss(batch)
        values = torch.stack([value.float() for value in losses.values()])
        values.sum().backward()
        if settings.clip_norm:
            nn.utils.clip_grad_norm_(trained, settings.clip_norm, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        done = step + 1
        average.update(done)

        # Losses are read now and then, since reading one stalls a GPU.
        unreported.append(values.detach())
        means = {}
        if done % interval == 0 or done == settings.steps:
            means = dict(zip(losses, torch.stack(unreported).mean(0).tolist(), strict=True))
            unreported = []
            if not math.isfinite(sum(means.values())):
                raise Diverged(f"The loss is not finite by step {done}: {means}. Try a lower learning_rate.")
            training.report(done, settings.steps, means)
        training.report(done, settings.steps, {})
        if predictor and done in validated:
            with average.applied(done):
                _validate(model, predictor, done, settings.steps, training)
        if means and time.monotonic() - saved >= settings.checkpoint_seconds:
            checkpoint.save(done)
            saved = time.monotonic()

    average.apply(settings.steps)
    if not all(parameter.isfinite().all() for parameter in trained):
        raise Diverged("The last step left weights that are not finite. Try a lower learning_rate.")
    model.eval()


def validation_steps(steps: int) -> set[int]:
    """Five points, and up to twenty in a long run."""
    points = min(max(steps // 1000, 5), 20) if steps >= FEWEST_STEPS_TO_VALIDATE else 0
    return {steps * point // points for point in range(1, points + 1)}


def _validate(
    model: nn.Module, predictor: Callable[[], Predict], done: int, steps: int, training: Training
) -> None:
    ready = cache(predictor)  # Getting ready is then off the clock too, and spared if the point is.
    model.eval()
    training.validate(done, steps, lambda image: ready()(image))
    model.train()


def _loaded[Batch](batches: Callable[[int], Batch], steps: range, device: torch.device) -> Iterator[Batch]:
    """Batches in order. For a GPU they are made ahead; on a CPU that would only take a core from the step."""
    if device.type == "cpu":
        yield from map(batches, steps)
        return
    with ThreadPoolExecutor(LOADING_THREADS) as pool:
        ahead = deque(pool.submit(batches, step) for step in steps[: 2 * LOADING_THREADS])
        for step in steps:
            if step + len(ahead) < steps.stop:
                ahead.append(pool.submit(batches, step + len(ahead)))
            yield ahead.popleft().result()
