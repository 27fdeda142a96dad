"""Puts an adapter on the fastest runtime that keeps its validation score."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_value
from bench.records.schema import Runtime
from bench.runtimes import score_check
from bench.runtimes.conversion_check import ComparingRunner
from bench.runtimes.machine import hardware, has_bf16
from bench.runtimes.score_check import Finding
from bench.runtimes.switching import Examples, use_runtime
from bench.scoring.bootstrap import Scores

LARGEST_ROUNDING_LOSS = 0.003
"""For floating point, whose rounding is far finer than int8's."""
LEAST_SPEED_UP = 1.1
TORCH, INT8 = "torch fp32", "openvino int8"


class ValidationPass(NamedTuple):
    outputs: list[Any]
    headline: float
    scores: Scores
    milliseconds: float
    """Processor time for an image. Other programs disturb it far less than they do the clock."""


@dataclass(frozen=True)
class Validation:
    """What the choice needs of a job."""

    run: Callable[[str], ValidationPass]
    """Predicts and scores the validation split. Takes the name of the runtime in use."""
    examples: Examples
    focus: str | None = None
    """The class that the suite is about."""
    work: str = ""
    """Equal for jobs that take equally long to predict, such as the seeds of one row."""


def choose_runtime(
    adapter: Any, requested: str, device: str, validation: Validation
) -> tuple[Runtime, list[Any]]:
    """Leaves the adapter on the runtime that it chooses, by the rules in docs/performance.md.

    Returns:
        That runtime, and its outputs on the validation split, or none if the choice did not need them.
    """
    choice = _Choice(adapter, requested, device, validation)
    choice.make()
    passes = choice.passes
    name, precision = choice.best.split()
    runtime = Runtime(
        name=name,
        precision=precision,
        requested=requested,
        validation={tried: one.headline for tried, one in passes.items()},
        validation_ms={tried: one.milliseconds for tried, one in passes.items() if one.outputs},
        findings=choice.findings,
    )
    return runtime, passes[choice.best].outputs if choice.best in passes else []


class _Choice:
    def __init__(self, adapter: Any, requested: str, device: str, validation: Validation) -> None:
        self.adapter, self.device, self.validation = adapter, device, validation
        self.is_auto, self.wants_int8 = requested == "auto", requested == "openvino-int8"
        fastest = "cuda-graph" if device.startswith("cuda") else "openvino"
        self.name = fastest if self.is_auto else requested.removesuffix("-int8")
        self.best = self.reference = f"{self.name} fp32"
        self.passes: dict[str, ValidationPass] = {}
        self.findings: dict[str, str] = {}

    def make(self) -> None:
        if not self.is_auto:
            self._use(self.reference)
        elif not self._try(self.reference, self._converts):
            self._use(TORCH)
            self.best = TORCH
            return
        if self.wants_int8 and self._try(INT8, self._int8_on_request):
            return
        if self.name == "cuda-graph":
            self._try("cuda-graph fp16", self._rounds_well)
        if self.name == "openvino" and has_bf16(self.device):
            self._try("openvino bf16", self._rounds_well)
        if self.name == "openvino" and self.is_auto:
            self._try(INT8, self._int8_pays)

    def _try(self, runtime: str, check: Callable[[str], Finding]) -> bool:
        """Moves to the runtime if it passes, and else stays on what is compiled already."""
        before = [(network, network.runner) for network in self.adapter.networks.values()]
        try:
            finding = check(runtime)
        except Exception as error:  # Converters and compilers raise many types.
            if not self.is_auto:
                raise
            # A user's layer that cannot be converted must not cost them the run. Its row names its runtime.
            print(f"{runtime} cannot run this model, and is passed over: {error}", file=sys.stderr)
            finding = Finding(False, "cannot run this model")
        self.findings[runtime] = finding.words
        if finding.keeps:
            self.best = runtime
        else:
            for network, runner in before:
                network.runner = runner
        return finding.keeps

    def _use(self, runtime: str) -> None:
        name, precision = runtime.split()
        use_runtime(self.adapter, name, precision, self.validation.examples)

    def _pass(self, runtime: str) -> ValidationPass:
        if runtime not in self.passes:
            self._use(runtime)
            self.passes[runtime] = self.validation.run(runtime)
        return self.passes[runtime]

    def _converts(self, runtime: str) -> Finding:
        self._use(runtime)
        guards = {
            network: ComparingRunner(network, network.runner) for network in self.adapter.networks.values()
        }
        for network, guard in guards.items():
            network.runner = guard
        compiled = self.passes[runtime] = self.validation.run(runtime)
        if not compiled.outputs:
            self.adapter.predict(next(iter(self.validation.examples())))
        finding = Finding(True, "gives PyTorch's outputs")
        if not all(guard.agrees for guard in guards.values()):
            # A transformer may order tied queries otherwise, which does no harm. Only its score can tell.
            exact = self._pass(TORCH).headline
            keeps = exact > 0 and abs(exact - compiled.headline) <= LARGEST_ROUNDING_LOSS
            finding = Finding(keeps, "differs from PyTorch" + ", but scores the same" * keeps)
        for network, guard in guards.items():
            network.runner = guard.runner
        return finding

    def _within(self, runtime: str, largest_loss: float) -> Finding:
        loss = self._pass(self.reference).headline - self._pass(runtime).headline
        keeps = loss <= largest_loss
        return Finding(
            keeps, f"{'keeps the score' if keeps else 'loses too much'} ({-100 * loss:+.1f} points)"
        )

    def _rounds_well(self, runtime: str) -> Finding:
        if not self._pass(self.reference).headline:
            return Finding(False, "cannot be checked, since the validation score is 0")
        return self._within(runtime, LARGEST_ROUNDING_LOSS)

    def _int8_on_request(self, runtime: str) -> Finding:
        return self._within(runtime, score_check.LARGEST_LOSS)

    def _int8_pays(self, runtime: str) -> Finding:
        reference, focus = self.passes[self.reference].scores, self.validation.focus
        if reason := score_check.cannot_tell(reference, focus):
            return Finding(False, reason)
        # Timings vary. The first is kept, so that other seeds and a rerun get the same answer.
        note = self._speed_note()
        if not note.exists():
            gain = self.passes[self.best].milliseconds / self._pass(runtime).milliseconds
            with atomic(note) as draft:
                draft.write_text(f"{gain:.2f}")
        if (gain := float(note.read_text())) < LEAST_SPEED_UP:
            return Finding(False, f"is not clearly faster than {self.best} ({gain}x when first timed here)")
        return score_check.check_scores(reference, self._pass(runtime).scores, focus)

    def _speed_note(self) -> Path:
        from bench.runtimes.on_openvino import openvino

        key = hash_value([self.validation.work, self.best, hardware(self.device), openvino.__version__])
        return cache("int8_speed") / key
