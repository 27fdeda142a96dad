"""A job is one model, trained on one training set with one seed, then timed and scored."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bench.cards.models import ModelCard
from bench.cards.suites import SuiteCard
from bench.core.hashing import hash_value
from bench.records import schema
from bench.records.commands import run_command
from bench.running.harness_settings import is_on, screen_settings
from bench.running.planning.recipe import TrainingRecipe, make_recipe, own_source
from bench.running.planning.settings import Settings
from bench.running.worker.provenance import provenance

LOG_CHARACTERS = 4000
FOLD_SEED_STEP = 1_000_003


class TrainingResult(BaseModel):
    """What is known of a model once it is trained. A record has the same fields."""

    about: schema.ModelSummary
    training_hardware: schema.Hardware | None
    train_seconds: float | None
    losses: dict[str, list[float]]
    validation_curve: schema.ValidationCurve | None = None
    peak_memory_mb: float | None
    files: dict[str, str] = {}


class JobResult(BaseModel):
    """What a worker found out."""

    trained: TrainingResult | None = None
    hardware: schema.Hardware | None = None
    runtime: schema.Runtime | None = None
    evaluations: dict[str, schema.Evaluation] = {}
    provenance: dict[str, Any] = {}
    peak_memory_mb: float | None = None
    gflops: float | None = None
    screening: schema.Screening | None = None
    keeps_recipe: bool = True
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
    departures: dict[str, Any] | None = None
    grid: dict[str, Any] = {}
    """Its values of the settings that the command varies."""
    train_share: float = 1
    robustness: bool = False
    """In no key: it adds evaluations to a run, and changes none."""
    folds: int = 0
    fold: int | None = None
    recipe: TrainingRecipe
    own_source: str = ""
    data: str | None
    dataset: schema.DataSummary
    protocol: schema.Protocol
    training_data: str
    table_details: str
    device: str
    """`cpu` or `cuda`. Which GPU it gets is decided when it starts."""
    runtime: str
    suite_argument: str
    """The value of `--suite`."""
    directory: Path
    """Where the command was given."""

    @property
    def label(self) -> str:
        return self.pool_label + (f" fold {self.fold}/{self.folds}" if self.fold else "")

    @property
    def pool_label(self) -> str:
        """What the folds of one seed share."""
        varied = (f"{key}={value}" for key, value in (self.grid | self._thinning).items())
        return " ".join(filter(None, (self.card.name, self.variant, *varied, f"seed {self.seed}")))

    @property
    def _thinning(self) -> dict[str, float]:
        return {schema.TRAIN_SHARE: self.train_share} if self.train_share < 1 else {}

    @property
    def _row_recipe(self) -> str:
        """Test-time augmentation and a screen leave the weights as they are, and yet make another row."""
        of_job = self.suite.task, self.settings.recorded
        added = list(filter(None, [is_on(schema.TTA, *of_job) and schema.TTA, screen_settings(*of_job)]))
        return hash_value([self.recipe.hash, *added]) if added else self.recipe.hash

    @property
    def training_seed(self) -> int:
        """Each fold has its own, so that the folds' differences show training noise."""
        return (self.seed + FOLD_SEED_STEP * ((self.fold or 1) - 1)) % 2**31

    @property
    def training_key(self) -> str:
        """Jobs with one key train the same weights."""
        return hash_value(
            [self.card.name, self.training_data, self.recipe.hash, self.seed, *filter(None, [self.fold])]
        )

    @property
    def evaluation_key(self) -> str:
        """Jobs with one key give the same record."""
        board = [self.suite.name, self.suite.focus_class, self.profile, self.protocol.hash]
        told = [self.dataset.mm_per_pixel, self.table_details, self.settings.overrides, self.train_share]
        how = [self._row_recipe, self.departures, self.device, self.runtime]
        return hash_value([self.training_key, *board, *told, *how])

    def check_source(self) -> None:
        """Over a long sweep, the source on disk may no longer be what it was when the job was planned."""
        recipe = make_recipe(self.card, self.settings)
        if recipe != self.recipe:
            raise Outdated(self.model_copy(update={"recipe": recipe, "own_source": own_source(self.card)}))

    def about(self) -> schema.ModelSummary:
        return schema.ModelSummary(title=self.card.title, adapter=self.card.adapter, note=self.card.note)

    def record(self, outcome: JobResult) -> schema.Record:
        trained, overrides = outcome.trained, self.settings.overrides | self._thinning
        alone = self.suite_argument, self.card.name, self.profile, [self.seed], self.device
        seconds = trained.train_seconds if trained and trained.about.trained_here else None
        screen_seconds = outcome.screening.train_seconds if outcome.screening else 0
        return schema.Record(
            status="failed" if outcome.failure else "ok",
            task=self.suite.task,
            suite=self.suite.name,
            suite_title=self.suite.title,
            focus_class=self.suite.focus_among(self.protocol.classes),
            profile=self.profile,
            model=self.card.name,
            family=self.card.family,
            variant=self.variant,
            seed=self.seed,
            folds=self.folds,
            fold=self.fold,
            created=datetime.now(UTC),
            command=run_command(*alone, self.data, self.runtime, overrides, self.robustness, self.folds),
            training_key=self.training_key,
            job=self.evaluation_key,
            dataset=self.dataset,
            protocol=self.protocol,
            about=trained.about if trained else self.about(),
            settings=self.settings.recorded,
            overrides=overrides,
            departures=self.departures if outcome.keeps_recipe else None,
            grid=list(self.grid),
            recipe=self._row_recipe,
            revision=self.card.revision,
            own_source=self.own_source,
            **outcome.provenance or provenance(),
            training_hardware=trained.training_hardware if trained else None,
            hardware=outcome.hardware,
            runtime=outcome.runtime,
            evaluations=outcome.evaluations,
            train_seconds=None if seconds is None else seconds + screen_seconds,
            screening=outcome.screening,
            peak_memory_mb=outcome.peak_memory_mb,
            gflops=outcome.gflops,
            losses=trained.losses if trained else {},
            validation_curve=trained.validation_curve if trained else None,
            failure=outcome.failure,
        )


class Outdated(Exception):
    def __init__(self, current: Job) -> None:
        self.current = current
        """The job as it would be planned now."""
