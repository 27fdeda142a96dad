"""The sequence task: a verdict on each strip, scored by accuracy."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.adapters.protocol import SequenceClassifier, Setup, Training
from bench.cards.suites import SuiteCard
from bench.core.errors import unknown
from bench.core.hashing import hash_value
from bench.core.images import Image
from bench.core.sequences import AIMS, CLASSES, PERIODS, THRESHOLD, TILES, Strips, Verdict
from bench.datasets.strips.loading import StripData, load_strip_data
from bench.records import schema, store
from bench.running.outputs import BrokenContract
from bench.running.task import Evaluation
from bench.running.timing import Predictor
from bench.scoring.sequences import SCORING_RULE, StripTable, summarise_strips

SCREEN_STRIPS = 64


class Strip(NamedTuple):
    among: Strips
    place: int

    def read(self) -> Image:
        return self.among[self.place]


class SequenceTask:
    def __init__(self, data: StripData, source: str | None, variant: str) -> None:
        self.variants = data.variants
        self._variant = variant
        self._train, self._val, self._tests = data.train(variant), data.val(variant), data.tests()
        self.screens = len(self._val) > SCREEN_STRIPS
        self.summary = schema.DataSummary(
            name=data.name,
            simulated=data.simulated,
            source=source,
            counts={
                "train": len(self._train),
                "val": len(self._val),
                "test": len(self._tests[AIMS[variant]]),
            },
            composed=data.is_composed(variant),
            note=" ".join([*_origin(data), *data.remarks]),
        )
        split = {name: (test.layout.tolist(), test.groups.tolist()) for name, test in self._tests.items()}
        self.protocol = schema.Protocol(
            data=data.content, split=hash_value(split), classes=list(CLASSES), scoring=SCORING_RULE
        )

    def setup(self, settings: Mapping[str, Any], seed: int, device: str) -> Setup:
        return Setup(settings, CLASSES, seed=seed, device=device)

    def fit(self, adapter: SequenceClassifier, training: Training) -> None:
        adapter.fit(self._train, self._val, training)

    def examples(self) -> Iterable[Image]:
        return (self._train[index] for index in _shuffled(self._train))

    def validate(self, adapter: SequenceClassifier, predictor: Predictor, screen: bool = False) -> float:
        strips = _each([self._val])
        if screen:
            strips = [strips[place] for place in _shuffled(self._val)[:SCREEN_STRIPS]]
        verdicts = predictor.untimed(adapter.predict, strips, checked_verdict)
        called = np.array([verdict.score >= THRESHOLD for verdict in verdicts])
        return float(np.mean(called == self._val.labels[[strip.place for strip in strips]]))

    def evaluate(self, adapter: SequenceClassifier, predictor: Predictor, folder: Path) -> Evaluation:
        verdicts, latency = predictor.timed(adapter.predict, _each(self._tests.values()), checked_verdict)
        table = StripTable.build(self._tests, verdicts, AIMS[self._variant])
        table.save(folder / store.MATCHES)
        return Evaluation(summarise_strips(table), latency)


def load(suite: SuiteCard, data: str | None, profile: str, variant: str) -> SequenceTask:
    for name in suite.variants:
        if name not in AIMS:
            raise unknown("variant", name, AIMS)
    source = suite.dataset if data is None else data
    return SequenceTask(load_strip_data(source, profile), source, variant or "original")


def checked_verdict(output: Any) -> Verdict:
    """A copy in the contract's form, since a runtime may reuse its buffers."""
    if not isinstance(output, Verdict):
        raise BrokenContract(f"predict must return a Verdict, not a {type(output).__name__}.")
    if output.period not in (None, *PERIODS):
        raise BrokenContract(f"predict returned the period {output.period}, which is not one of {PERIODS}.")
    attention, mark_scores = (
        None if values is None else _shares(name, values, (TILES,))
        for name, values in (("attention", output.attention), ("mark_scores", output.mark_scores))
    )
    return Verdict(float(_shares("score", output.score, ())), attention, mark_scores, output.period)


def _shares(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    with suppress(TypeError, ValueError):
        shares = np.array(values, np.float32).reshape(shape)
        if ((shares >= 0) & (shares <= 1)).all():
            return shares
    wanted = f"{TILES} numbers" if shape else "a number"
    raise BrokenContract(f"A verdict's {name} must be {wanted} from 0 to 1, not {values}.")


def _each(sets: Iterable[Strips]) -> list[Strip]:
    return [Strip(strips, place) for strips in sets for place in range(len(strips))]


def _shuffled(strips: Strips) -> list[int]:
    """Ready-made strips are sorted by class."""
    return np.random.default_rng(0).permutation(len(strips)).tolist()


def _origin(data: StripData) -> list[str]:
    """The same for every variant, since one table shows them all."""
    if data.tiles is None:
        return []
    which = "Strips that are not ready-made" if data.ready_made else "All strips"
    return [
        f"{which} are composed from {'simulated' if data.simulated else 'real'} tiles.",
        "Liu et al.'s originals are real strips, so these scores are not comparable with theirs.",
    ]
