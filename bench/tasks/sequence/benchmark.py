"""Fitting a classifier to a suite's strips, and scoring its verdicts."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.adapters.protocol import SequenceClassifier, Training
from bench.core.errors import unknown
from bench.core.hashing import hash_value
from bench.core.images import Image
from bench.core.sequences import AIMS, CLASSES, PERIODS, THRESHOLD, TILES, Strips, Verdict
from bench.datasets.strips.loading import StripData, load_strip_data
from bench.records import schema
from bench.records.schema import TEST, VALIDATION
from bench.running.adapter_checks import BrokenContract
from bench.running.benchmark import Benchmark, CurveSamples, DataRequest
from bench.scoring.bootstrap import Scores, bootstrap_mean
from bench.tasks.sequence.verdict_table import SCORING_RULE, StripTable, summarise_strips

CURVE_STRIPS = {"smoke": 16, "quick": 32, "standard": 128, "paper": 324}


class Strip(NamedTuple):
    among: Strips
    place: int

    def read(self) -> Image:
        return self.among[self.place]


class SequenceBenchmark(Benchmark):
    def __init__(self, request: DataRequest) -> None:
        suite, data = request.suite, request.data
        for name in suite.variants:
            if name not in AIMS:
                raise unknown("variant", name, AIMS)
        source, variant = suite.dataset if data is None else data, request.variant or "original"
        loaded = load_strip_data(source, request.profile)
        self.variants, self._aim = loaded.variants, AIMS[variant]
        self._train, self._val, self._tests = loaded.train(variant), loaded.val(variant), loaded.tests()
        self.train = _each([self._train])
        self.evaluations = {VALIDATION: _each([self._val]), TEST: _each(self._tests.values())}
        self.training_data = hash_value([variant, *map(_hash, (self._train, self._val))])
        self.summary = schema.DataSummary(
            name=loaded.name,
            simulated=loaded.simulated,
            source=source,
            counts={
                "train": len(self._train),
                "val": len(self._val),
                "test": len(self._tests[AIMS[variant]]),
            },
            composed=loaded.is_composed(variant),
            stretched=loaded.deep,
            note=" ".join([*_origin(loaded), *loaded.remarks]),
        )
        split = {name: (test.layout.tolist(), test.groups.tolist()) for name, test in self._tests.items()}
        self.protocol = schema.Protocol(
            data=loaded.content, split=hash_value(split), classes=list(CLASSES), scoring=SCORING_RULE
        )

    def fit(self, adapter: SequenceClassifier, training: Training) -> None:
        adapter.fit(self._train, self._val, training)

    def check(self, output: Any) -> Verdict:
        return checked_verdict(output)

    def headline(self, samples: Sequence[Strip], outputs: Sequence[Verdict]) -> float:
        called = np.array([verdict.score >= THRESHOLD for verdict in outputs])
        return float(np.mean(called == self._val.labels[[strip.place for strip in samples]]))

    def validation_scores(self, outputs: Sequence[Verdict]) -> Scores:
        correct = StripTable.build({self._aim: self._val}, outputs, self._aim).correct
        return {None: bootstrap_mean(correct, np.arange(len(correct)))}

    def curve_samples(self, settings: Mapping[str, Any], profile: str) -> CurveSamples:
        strips = _some(self._val, CURVE_STRIPS[profile])
        return CurveSamples(strips, f"{len(strips)} of the {len(self._val)} validation strips")

    def score(self, evaluation: str, outputs: Sequence[Verdict], table: Path) -> dict[str, Any]:
        sets = {self._aim: self._val} if evaluation == VALIDATION else self._tests
        verdicts = StripTable.build(sets, outputs, self._aim)
        verdicts.save(table)
        return summarise_strips(verdicts)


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


def _hash(strips: Strips) -> list[int]:
    return [
        zlib.crc32(np.ascontiguousarray(part).data) for part in (strips.pool, strips.layout, strips.labels)
    ]


def _some(strips: Strips, count: int) -> list[Strip]:
    """Drawn at random, since ready-made strips are sorted by class."""
    places = np.random.default_rng(0).permutation(len(strips))[:count]
    return [Strip(strips, place) for place in places.tolist()]


def _each(sets: Iterable[Strips]) -> list[Strip]:
    return [Strip(strips, place) for strips in sets for place in range(len(strips))]


def _origin(data: StripData) -> list[str]:
    """The same for every variant, since one table shows them all."""
    if data.tiles is None:
        return []
    which = "Strips that are not ready-made" if data.ready_made else "All strips"
    return [
        f"{which} are composed from {'simulated' if data.simulated else 'real'} tiles.",
        "Liu et al.'s originals are real strips, so these scores are not comparable with theirs.",
    ]
