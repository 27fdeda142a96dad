"""From what the user asked for to jobs. Every refusal of bad input comes from here, before any training."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from bench.cards.models import FoundModels, ModelCard, find_models
from bench.cards.profiles import PROFILES
from bench.cards.suites import SuiteCard, suite_card
from bench.core.errors import BadInput, unknown
from bench.running.benchmark import Benchmark, DataRequest, load_benchmark
from bench.running.harness_settings import screen_settings
from bench.running.jobs import Job
from bench.running.planning.division import departures
from bench.running.planning.recipe import make_recipe, own_source
from bench.running.planning.settings import resolve, setting_names, share_out
from bench.runtimes.names import DEVICE_OF_RUNTIME, RUNTIMES
from bench.tasks.registry import task_named

LARGEST_SEED = 2**31 - 1
MOST_SEEDS = MOST_COMBINATIONS = 1000
MOST_FOLDS = 20


@dataclass(frozen=True)
class RunRequest:
    suite: str
    models: Sequence[str] = ()
    """Empty for the suite's own. `all` stands for every model of the suite's task."""
    profile: str = "quick"
    seeds: Sequence[int] = (0,)
    data: str | None = None
    runtime: str = "auto"
    overrides: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Every combination of these values is run."""
    train_shares: Sequence[float] = (1,)
    robustness: bool = False
    folds: int | None = None


def plan(request: RunRequest, device: str, dry: bool = False, outline: bool = False) -> list[Job]:
    """Seeds are outermost, so that an interrupted sweep has every model once before it has any twice.

    Jobs in `outline` are only for showing. They spare a simulator the drawing of gigabytes of frames.
    """
    suite = suite_card(request.suite)
    _check_options(request, device)
    if request.robustness and not task_named(suite.task).has_corruptions:
        raise BadInput(
            f"--robustness does not apply to the {suite.task} task, which has no corrupted test sets."
        )
    models = find_models()
    cards = models.chosen(request.models or suite.models, suite.task)
    _check_cards(suite, cards, models)
    candidates = list(_candidates(request, cards))
    for card, _, overrides in candidates:
        resolve(card, suite, request.profile, overrides)  # Refuses before any data is read.
    outline = outline and suite.simulator is not None
    data = DataRequest(
        suite, request.data, "smoke" if outline else request.profile, dry=dry, folds=request.folds or 0
    )
    jobs: dict[str, Job] = {}
    for (share, variant, benchmark), (card, grid, overrides) in product(
        _benchmarks(data, request.train_shares), candidates
    ):
        derive = partial(benchmark.resolve, profile=request.profile)
        own = resolve(card, suite, request.profile, overrides, derive)
        if screen_settings(suite.task, own.recorded):
            benchmark.check_screenable()
        unsized = {"counts": {}, "note": ""} if outline and benchmark.summary.simulated else {}
        if unsized:
            own.derived = dict.fromkeys(own.derived, "(not known yet)")
        job = Job(
            suite=suite,
            profile=request.profile,
            card=card,
            variant=variant,
            seed=0,
            settings=own,
            departures=departures(card, own, suite, request.profile, derive),
            grid=grid,
            train_share=share,
            robustness=request.robustness,
            folds=data.folds,
            recipe=make_recipe(card, own),
            own_source=own_source(card),
            data=request.data,
            dataset=benchmark.summary.model_copy(update=unsized),
            protocol=benchmark.protocol,
            training_data=benchmark.training_data,
            table_details=benchmark.table_details,
            device=device,
            runtime=request.runtime,
            suite_argument=request.suite,
            directory=Path.cwd(),
        )
        jobs.setdefault(job.evaluation_key, job)
    return [
        job.model_copy(update={"seed": seed, "fold": fold})
        for seed in dict.fromkeys(request.seeds)
        for job in jobs.values()
        for fold in range(1, data.folds + 1) or [None]
    ]


def _candidates(
    request: RunRequest, cards: Sequence[ModelCard]
) -> Iterator[tuple[ModelCard, dict[str, Any], dict[str, Any]]]:
    """Each card at each point of the grid: its values there, and all of its overrides."""
    fixed = share_out(request.overrides, cards)
    for values in product(*request.grid.values()):
        varied = share_out(dict(zip(request.grid, values, strict=True)), cards)
        for card in cards:
            if both := fixed[card.name].keys() & varied[card.name].keys():
                raise BadInput(f"'{min(both)}' is given by both --set and --grid.")
            yield card, varied[card.name], fixed[card.name] | varied[card.name]


def parse_train_shares(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise BadInput(f"--train-share takes fractions, such as 0.1 or 0.1,0.3,1. Not '{text}'.") from None


def parse_seeds(text: str) -> list[int]:
    """`0,1,2` or `0-2`."""
    seeds: list[int] = []
    for part in text.replace(",", " ").split():
        ends = part.split("-")
        if len(ends) > 2 or not all(end.isdecimal() and len(end) <= 10 for end in ends):
            raise BadInput(f"--seeds takes whole numbers from 0, as in 0,1,2 or 0-4, not '{part}'.")
        seeds += range(int(ends[0]), int(ends[-1]) + 1)[: MOST_SEEDS + 1]
    return seeds


def _check_options(request: RunRequest, device: str) -> None:
    if request.profile not in PROFILES:
        raise unknown("profile", request.profile, PROFILES)
    if not 0 < math.prod(map(len, request.grid.values())) <= MOST_COMBINATIONS:
        raise BadInput(f"--grid needs a value for each key, and at most {MOST_COMBINATIONS} combinations.")
    if not request.train_shares or not all(0 < share <= 1 for share in request.train_shares):
        raise BadInput("--train-share takes fractions above 0 and up to 1, such as 0.1.")
    if request.folds not in (None, *range(2, MOST_FOLDS + 1)):
        raise BadInput(f"--folds takes a number from 2 to {MOST_FOLDS}, such as 5.")
    if request.runtime not in RUNTIMES:
        raise unknown("runtime", request.runtime, RUNTIMES)
    if (needed := DEVICE_OF_RUNTIME.get(request.runtime, device)) != device:
        raise BadInput(f"--runtime {request.runtime} needs --device {needed}.")
    if not 0 < len(request.seeds) <= MOST_SEEDS or not all(
        0 <= seed <= LARGEST_SEED for seed in request.seeds
    ):
        raise BadInput(f"Give from 1 to {MOST_SEEDS} seeds, each from 0 to {LARGEST_SEED}.")


def _check_cards(suite: SuiteCard, cards: Sequence[ModelCard], models: FoundModels) -> None:
    for card in cards:
        if card.task != suite.task:
            fitting = ", ".join(name for name, other in models.cards.items() if other.task == suite.task)
            raise BadInput(
                f"{card.name} is a {card.task} model, and {suite.name} a {suite.task} suite. "
                f"It takes: {fitting}."
            )
    # A shared setting goes only to the models that know it, so a misspelt one would go nowhere.
    shared = set(suite.settings).union(*suite.profiles.values())
    known: set[str] = set()
    for card in (*cards, *(models.cards[name] for name in suite.models if name in models.cards)):
        if shared <= known:
            return
        known |= setting_names(card)
    if unused := shared - known:
        raise BadInput(f"The suite {suite.name}: {unknown('setting', min(unused), known)}")


def _benchmarks(request: DataRequest, shares: Sequence[float]) -> Iterator[tuple[float, str, Benchmark]]:
    """Data may lack some of the suite's variants, though never the first."""
    name, *others = request.suite.variants or [""]
    for share in dict.fromkeys(shares):
        first = load_benchmark(request._replace(variant=name, train_share=share))
        yield share, name, first
        for other in filter(first.variants.__contains__, others):
            yield share, other, load_benchmark(request._replace(variant=other, train_share=share))
