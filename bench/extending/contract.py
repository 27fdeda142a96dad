"""The contract test: an adapter is trained on a few images, and must behave as the harness assumes."""

import copy
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from bench.adapters.protocol import Setup, Training
from bench.cards.models import ModelCard
from bench.cards.recipes import recipe_card
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.running.adapter_checks import METHODS, BrokenContract, check_methods, checked_losses
from bench.running.failures import cause_of
from bench.running.planning import settings
from bench.running.planning.imports import import_class, source_file
from bench.runtimes.machine import prepare_process
from bench.tasks.registry import task_part

SHORT_STEPS = 2
TOLERANCE = 1e-4


class Trial(Protocol):
    """A task's few samples, and its judgement of what an adapter makes of them."""

    classes: tuple[str, ...]
    channels: int
    settings: Mapping[str, Any]
    """As a suite's, these go to the models that know the key, and a card's own values win."""

    def make(self, folder: Path, data: str | None, channels: int = 1) -> Trial:
        """A class method. Without `data`, the samples are drawn, in colour if the task has any."""

    def fit(self, adapter: Any, training: Training) -> None: ...

    def images(self) -> list[Image]: ...

    def judge(self, outputs: Sequence[Any]) -> str:
        """Says how well the outputs fit the truth, or raises `BrokenContract` with the reason they don't."""

    def numbers(self, output: Any) -> np.ndarray:
        """One output, for comparing it with another."""


class CheckResult(NamedTuple):
    check: str
    status: Literal["ok", "failed", "skipped"]
    detail: str


class Skipped(Exception):
    """The check does not apply. The message says why."""


def check_adapter(
    card: ModelCard, profile: str, overrides: Mapping[str, Any], data: str | None, device: str
) -> Iterator[CheckResult]:
    """Findings, as they are made. Without `data`, the images are drawn here."""
    with tempfile.TemporaryDirectory(prefix="bench-check-") as scratch:
        trial: Trial = task_part(card.task, "trial").make(Path(scratch), data)
        own = settings.share_out(overrides, [card])[card.name]
        recipe = recipe_card(card.task).settings_for(profile) if settings.follows_recipe(card) else {}
        resolved = settings.resolve_over(
            {**recipe, **trial.settings}, card, card.settings_for(profile, suite=""), own
        )
        settings.fetch(card, resolved)
        yield from ContractTest(card, resolved.values, trial, device, Path(scratch), bool(data)).findings()


@dataclass
class ContractTest:
    card: ModelCard
    values: dict[str, Any]
    trial: Trial
    device: str
    scratch: Path
    own_data: bool

    def findings(self) -> Iterator[CheckResult]:
        basic = {"builds": self.builds, "fits": self.fits, "predicts": self.predicts}
        further = {"repeats": self.repeats, "reloads": self.reloads, "seed": self.seed, "colour": self.colour}
        failed = None
        for name, check in (basic | further).items():
            if failed:
                yield CheckResult(name, "skipped", f"It needs '{failed}'.")
                continue
            finding = self._finding(name, check)
            if finding.status == "failed" and name in basic:
                failed = name
            yield finding

    def builds(self) -> str:
        self.kind = import_class(self.card.adapter, self.card.folder)
        check_methods(self.kind, self.card.adapter)
        if not getattr(self.kind, "trains", True) and not self.own_data:
            raise BrokenContract("A model that is already trained needs images it knows: give --data.")
        self._build(self.trial, self.values, seed=0)
        return f"{self.card.adapter} takes a Setup, and has {', '.join(METHODS)}."

    def fits(self) -> str:
        self.adapter, losses = self._fit(self.trial, self.values, seed=0)
        if not losses:
            return "It reports no loss, so the report will draw no loss curve."
        return f"The loss went from {losses[0]:.3g} to {losses[-1]:.3g}."

    def predicts(self) -> str:
        outputs = [copy.deepcopy(self.adapter.predict(image)) for image in self.trial.images()]
        verdict = self.trial.judge(outputs)
        self.expected = [self.trial.numbers(output) for output in outputs]
        return verdict

    def repeats(self) -> str:
        if not _same(self.expected, self._predict(self.adapter, self.trial)):
            raise BrokenContract(
                "The same image gives another prediction the second time. "
                "Is the model still in training mode, or does predict keep state?"
            )
        return "The same image gives the same prediction."

    def reloads(self) -> str:
        folder = self._new_folder()
        self.adapter.save(folder)
        # Moved, as a run's folder is, and under another seed, so that nothing is right by chance.
        moved = folder.rename(folder.with_name(f"{folder.name}-moved"))
        loaded = self._build(self.trial, self.values, seed=1)
        loaded.load(moved)
        if not _same(self.expected, self._predict(loaded, self.trial)):
            raise BrokenContract(
                "After save and load, a new instance predicts something else. save must write all that fit "
                "learned into its folder, and load must leave the model ready to predict (in eval mode)."
            )
        return "After save and load, a new instance predicts the same."

    def seed(self) -> str:
        if not getattr(self.kind, "uses_seed", True):
            raise Skipped("It makes no random choice (uses_seed = False).")
        first, again, other = (self._short_result(self.trial, seed) for seed in (0, 0, 1))
        if _same(first, other, tolerance=0):
            raise BrokenContract(
                "The seed is ignored: seeds 0 and 1 give the same losses and predictions, so several seeds "
                "would look surer than they are. Take every random choice from setup.seed. "
                "A model that makes none sets `uses_seed = False` on its class."
            )
        if self.device != "cpu":
            return "Another seed gives another result. That a seed repeats is only checked on a CPU."
        if not _same(first, again):
            raise BrokenContract(
                "The seed is ignored: two runs with seed 0 differ. Something draws from a generator "
                "that setup.seed does not set, such as np.random.default_rng() without an argument."
            )
        return "A seed repeats its result, and another seed gives another."

    def colour(self) -> str:
        if self.own_data or (trial := self.trial.make(self._new_folder(), None, 3)).channels != 3:
            raise Skipped("It applies to drawn images, in a task that has colour.")
        self._short_result(trial, seed=0)
        return "It also takes images of three channels."

    def _finding(self, name: str, check: Callable[[], str]) -> CheckResult:
        try:
            return CheckResult(name, "ok", check())
        except Skipped as reason:
            return CheckResult(name, "skipped", str(reason))
        except (BrokenContract, BadInput) as error:
            return CheckResult(name, "failed", str(error))
        except Exception as error:  # An adapter may raise anything.
            return CheckResult(name, "failed", cause_of(error) + self._place_of(error))

    def _place_of(self, error: Exception) -> str:
        """The last line of the adapter's own file that the error passed through."""
        source = source_file(self.card.adapter, self.card.folder)
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == source
        ]
        return f" ({source.name}, line {frames[-1].lineno}: {frames[-1].line})" if frames else ""

    def _build(self, trial: Trial, values: Mapping[str, Any], seed: int) -> Any:
        prepare_process(seed, self.device)
        return self.kind(Setup(copy.deepcopy(values), trial.classes, trial.channels, seed, self.device))

    def _fit(self, trial: Trial, values: Mapping[str, Any], seed: int) -> tuple[Any, list[float]]:
        adapter, totals = self._build(trial, values, seed), []

        def report(step: int, steps: int, losses: Mapping[str, float]) -> None:
            if losses:
                totals.append(sum(checked_losses(step, losses).values()))

        trial.fit(adapter, Training(self._new_folder(), report))
        return adapter, totals

    def _short_result(self, trial: Trial, seed: int) -> list[np.ndarray]:
        """Losses tell seeds apart within a few steps. Without them, only a whole training can."""
        if self.values.get("steps"):
            adapter, losses = self._fit(trial, self.values | {"steps": SHORT_STEPS}, seed)
            if losses:
                return [np.array(losses), *self._predict(adapter, trial)]
        adapter, losses = self._fit(trial, self.values, seed)
        return [np.array(losses), *self._predict(adapter, trial)]

    def _predict(self, adapter: Any, trial: Trial) -> list[np.ndarray]:
        return [trial.numbers(adapter.predict(image)) for image in trial.images()]

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


def _same(first: Sequence[np.ndarray], second: Sequence[np.ndarray], tolerance: float = TOLERANCE) -> bool:
    return all(
        ours.shape == theirs.shape and np.allclose(ours, theirs, tolerance, tolerance)
        for ours, theirs in zip(first, second, strict=True)
    )
