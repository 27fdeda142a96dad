"""The content of `record.json`."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, computed_field

from bench.core.hashing import hash_value
from bench.tasks.registry import TaskName

SCHEMA_VERSION = 2
VALIDATION, TEST = "val", "test"
CORRUPTED = "test_"
"""With a corruption's name after it, the evaluation of the test split under that corruption."""
TRAIN_SHARE, TTA = "train_share", "tta"
SCREEN, SCREEN_RECALL = "screen", "screen_recall"
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]


class RecordPart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")


class Protocol(RecordPart):
    """What must be equal before two scores may be compared."""

    data: str
    split: str
    classes: list[str]
    scoring: dict[str, Any]

    @property
    def hash(self) -> str:
        return hash_value(self.model_dump(include=set(Protocol.model_fields)))


class DataSummary(RecordPart):
    name: str
    simulated: bool = False
    source: str | None = None
    """The value of `--data`, if one was given."""
    counts: dict[str, int] = {}
    """Images or strips, by split."""
    train_boxes: int | None = None
    """The labelled defects that a detector was trained on."""
    composed: bool = False
    """The training strips were composed from tiles."""
    channels: Annotated[int, Field(ge=1, le=3)] = 1
    window: tuple[float, float] | None = None
    stretched: bool = False
    """Its pictures are deeper than 8 bits, and each was stretched to its own range."""
    mm_per_pixel: tuple[float, float] | None = None
    note: str = ""


class ModelSummary(RecordPart):
    title: str
    adapter: str = ""
    backbone: str = ""
    pretrained: bool | None = None
    """None where the adapter does not say."""
    pretrained_on: str = ""
    """Such as ImageNet or COCO. Empty for a random start, and where it is not known."""
    parameters: int | None = None
    note: str = ""
    details: dict[str, Any] = {}

    @property
    def trained_here(self) -> bool:
        """False for a model that came trained, whose `fit` only opens a file."""
        return bool(self.details.get("trained_here", True))


class Hardware(RecordPart):
    model_config = ConfigDict(frozen=True)

    processor: str
    threads: int
    accelerator: str | None = None


class Runtime(RecordPart):
    """What made the predictions that were scored and timed."""

    name: str
    precision: str
    requested: str = "auto"
    validation: dict[str, float] = {}
    """The validation score of each runtime that was tried."""
    validation_ms: dict[str, float] = {}
    """The processor time that each took for a validation image."""
    findings: dict[str, str] = {}
    """In words, why each was taken or passed over."""

    def __str__(self) -> str:
        return f"{self.name} {self.precision}"


class Latency(RecordPart):
    """Milliseconds for one decoded image, at batch 1."""

    p50: float
    p95: float
    p99: float
    samples: int


class Evaluation(RecordPart):
    """The scores on one set of samples. Its table of outcomes is a file of the run."""

    metrics: dict[str, Any] = {}
    latency_ms: Latency | None = None


class ValidationCurve(RecordPart):
    """The headline metric at a few points of the training."""

    step: list[int]
    score: list[float]
    measured_on: str
    """In words: the part of the validation split that was scored."""


class Screening(RecordPart):
    """What the screen of a run with `screen = true` lets through, on the validation split."""

    thresholds: dict[str, float]
    """By class, and apart for those of its defects that are long."""
    recall: dict[str, float | None]
    """By class: the share of the true boxes that the detector sees whole. None for a class without any."""
    area_passed: float
    """The pixels that the detector gets, as a share of an image's."""
    clean_area_passed: float | None = None
    """The same of the images without a defect, if there are any."""
    layout: Literal["sheets", "band", "whole"]
    """The form in which the detector gets them."""
    train_seconds: float
    """Its part of the record's."""


class Failure(RecordPart):
    cause: str
    """One line."""
    log: str = ""
    """The end of the worker's output."""


class Record(RecordPart):
    schema_version: int = SCHEMA_VERSION
    status: Literal["ok", "failed"]
    task: TaskName
    suite: str
    suite_title: str = ""
    focus_class: str | None = None
    """The class that the suite is about, if it is about one."""
    profile: str
    model: str
    family: str = ""
    """The model at the root of its card's `extends`."""
    variant: str = ""
    """The training set, in a suite that has several."""
    seed: int
    folds: int = 0
    """The value of `--folds`."""
    fold: int | None = None
    """Which of them it was tested on, from 1. None in the run that pools them, which alone is reported."""
    fold_runs: list[str] = []
    """In that run: the names of its folds' folders, which lie beside its own."""
    imported: bool = False
    """Predictions made elsewhere: no training, no timing."""
    created: Moment
    requested: Moment | None = None
    """Set where `created` would not show that a command asked for this run after its rivals."""
    command: str
    training_key: str = ""
    """Equal for runs that train the same weights. Empty where that is not known."""
    job: str = ""
    """The evaluation key. A job whose record is there is not run again."""

    dataset: DataSummary
    protocol: Protocol
    about: ModelSummary
    settings: dict[str, Any] = {}
    overrides: dict[str, Any] = {}
    """The part of `settings` that came from `--set` or `--grid`, and any `train_share`."""
    grid: list[str] = []
    """The settings that its command varied. Of such runs, the validation split chooses one to be ranked."""
    departures: dict[str, Any] | None = None
    """Its values of the settings in which it leaves the suite's recipe. None if that does not apply to it."""
    recipe: str
    """A hash of settings, revision and the user's source. Only runs that share it are seeds of one row."""

    revision: int = 1
    own_source: str = ""
    """A hash of the user's own adapter and what it imports. Empty for a built-in one."""
    versions: dict[str, str] = {}
    source_hash: str = ""
    commit: str | None = None
    hardware: Hardware | None = None
    """What the predictions were timed on."""
    training_hardware: Hardware | None = None
    runtime: Runtime | None = None
    screening: Screening | None = None

    evaluations: dict[str, Evaluation] = {}
    train_seconds: float | None = None
    peak_memory_mb: float | None = None
    gflops: float | None = None
    """Of one prediction on a test image of the median size, without any screen."""
    losses: dict[str, list[float]] = {}
    """Equally long columns: `step`, `total` and each loss by name."""
    validation_curve: ValidationCurve | None = None
    failure: Failure | None = None
    files: dict[str, str] = {}
    """The hash of each file of the run, by which damage is known."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def metrics(self) -> dict[str, Any]:
        """The test's, which the file repeats at its top, as it does the latency."""
        return self.evaluations.get(TEST, Evaluation()).metrics

    @computed_field  # type: ignore[prop-decorator]
    @property
    def latency_ms(self) -> Latency | None:
        return self.evaluations.get(TEST, Evaluation()).latency_ms

    @property
    def corruptions(self) -> list[str]:
        """Those that `--robustness` has scored it under."""
        return [name.removeprefix(CORRUPTED) for name in self.evaluations if name.startswith(CORRUPTED)]

    @property
    def slot(self) -> tuple[str, str, str, str, str]:
        """What a baseline and its result have in common, whatever became of the recipe."""
        return self.suite, self.model, self.variant, self.profile, str(self.folds)

    @property
    def trained_here(self) -> bool:
        return self.about.trained_here and not self.imported

    @property
    def division(self) -> Literal["closed", "open"]:
        return "closed" if self.departures == {} and self.trained_here else "open"


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """The content of a `record.json` of any released version, as the fields of a `Record`."""
    fields = dict(content)
    test = {key: fields.pop(key) for key in Record.model_computed_fields if key in fields}
    if fields.get("schema_version", 1) == 1:
        fields["evaluations"] = {TEST: test} if fields.get("status") == "ok" else {}
        fields |= {"schema_version": 2, "training_hardware": fields.get("hardware")}
        about = fields.get("about")
        if isinstance(about, dict) and not (about.get("backbone") or about.get("pretrained")):
            fields["about"] = about | {"pretrained": None}  # It wrote false for an adapter that did not say.
        if isinstance(about, dict) and str(about.get("adapter")).endswith(":MillnetDetector"):
            fields |= {
                part: _renamed(fields.get(part, {}), "mirrors", TTA) for part in ("settings", "overrides")
            }
    return fields


def _renamed(settings: Any, old: str, new: str) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {new if key == old else key: value for key, value in settings.items()}
