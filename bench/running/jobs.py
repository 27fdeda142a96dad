"""A job is one model, trained on one training set with one seed, then timed and scored."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bench.cards.models import ModelCard
from bench.cards.suites import SuiteCard
from bench.core.hashing import hash_value
from bench.records import schema
from bench.records.protocol import focus_class
from bench.running.planning.recipe import Recipe, commit, make_recipe, versions
from bench.running.planning.settings import Settings

LOG_CHARACTERS = 4000


class Trained(BaseModel):
    """What is known of a model once it is trained."""

    about: schema.ModelSummary
    train_seconds: float
    losses: dict[str, list[float]]
    peak_memory_mb: float


class Outcome(BaseModel):
    """What a worker found out."""

    trained: Trained | None = None
    hardware: schema.Hardware | None = None
    runtime: schema.Runtime | None = None
    metrics: dict[str, Any] = {}
    latency: schema.Latency | None = None
    peak_memory_mb: float | None = None
    cause: str | None = None
    """Why it failed, if it did."""
    log: str = ""

    @property
    def failure(self) -> schema.Failure | None:
        return (
            None if self.cause is None else schema.Failure(cause=self.cause, log=self.log[-LOG_CHARACTERS:])
        )


class Job(BaseModel):
    suite: SuiteCard
    profile: str
    card: ModelCard
    variant: str
    seed: int
    settings: Settings
    recipe: Recipe
    data: str | None
    dataset: schema.DataSummary
    protocol: schema.Protocol
    device: str
    """`cpu` or `cuda`. Which GPU it gets is decided when it starts."""
    runtime: str
    command: list[str]
    directory: Path
    """Where the command was given."""

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.card.name, self.variant, f"seed {self.seed}")))

    @property
    def training_key(self) -> str:
        """Jobs with one key train the same weights."""
        names = [self.suite.name, self.profile, self.card.name, self.variant]
        return hash_value([*names, self.seed, self.device, self.protocol.hash, self.recipe.hash])

    @property
    def key(self) -> str:
        # The scale changes no weight, but the record's figures per km rest on it.
        scale = f"-{hash_value(self.dataset.mm_per_pixel)[:4]}" if self.dataset.mm_per_pixel else ""
        return f"{self.training_key}-{self.runtime}{scale}"

    def check_source(self) -> None:
        """Over a long sweep, the source on disk may no longer be what it was when the job was planned."""
        recipe = make_recipe(self.card, self.settings, self.dataset.simulated)
        if recipe != self.recipe:
            raise Outdated(self.model_copy(update={"recipe": recipe}))

    def about(self) -> schema.ModelSummary:
        return schema.ModelSummary(title=self.card.title, adapter=self.card.adapter, note=self.card.note)

    def record(self, outcome: Outcome) -> schema.Record:
        trained = outcome.trained
        return schema.Record(
            status="failed" if outcome.failure else "ok",
            task=self.suite.task,
            suite=self.suite.name,
            suite_title=self.suite.title,
            focus_class=focus_class(self.suite, self.protocol.classes),
            profile=self.profile,
            model=self.card.name,
            variant=self.variant,
            seed=self.seed,
            created=datetime.now(UTC),
            command=shlex.join(self.command),
            job=self.key,
            dataset=self.dataset,
            protocol=self.protocol,
            about=trained.about if trained else self.about(),
            settings=self.settings.recorded,
            overrides=self.settings.overrides,
            recipe=self.recipe.hash,
            versions=versions(self.recipe),
            commit=commit(),
            hardware=outcome.hardware,
            runtime=outcome.runtime,
            metrics=outcome.metrics,
            latency_ms=outcome.latency,
            train_seconds=trained.train_seconds if trained and trained.about.trained_here else None,
            peak_memory_mb=outcome.peak_memory_mb,
            losses=trained.losses if trained else {},
            failure=outcome.failure,
        )


class Outdated(Exception):
    def __init__(self, current: Job) -> None:
        self.current = current
        """The job as it would be planned now."""
