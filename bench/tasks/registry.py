"""What a task supplies, and where tasks are found.

A task is a subpackage of `bench.tasks` with an object `TASK`, or an object that an installed package names
in the entry point group `steel_bench.tasks`.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from bench.core.errors import BadInput, unknown

ENTRY_POINT_GROUP = "steel_bench.tasks"
DEFAULT_TASK = "detection"


class Task:
    """Its larger parts are named as `module:object`, so that a command imports only those that it uses."""

    headline: str
    """The metric that ranks its rows: a fraction, of which more is better."""
    benchmark: str
    """A `bench.running.benchmark.Benchmark`, which loads the data, and fits and scores an adapter on it."""
    bootstrap: str
    """`(table: Path, metric: str) -> Scores`: a table's scores, with their bootstrap draws."""
    recipe = ""
    """The settings that a closed board shares: a pydantic model with `left_to_card() -> set[str]`.

    Their values are in a recipe.toml beside the task's class. A card whose schema extends it can be closed.
    """
    view = "bench.reporting.content.plain_view:PlainView"
    """A `BoardView`, which gives a board's tables, report sections and figures."""
    augmented = ""
    """`(adapter, setup) -> adapter`: test-time augmentation. With it, every card takes the setting `tta`."""
    screened = ""
    """`(adapter, setup, folder) -> adapter`, behind the screen that `Benchmark.fit_screen` has stored.

    With it, every card takes the settings `screen` and `screen_recall`.
    """
    model = "bench.predicting.model:Model"
    """A `Model`, which `bench.load` returns. The default gives the adapter's own output."""
    pool = ""
    """`(folds: Sequence[Run], folder: Path) -> metrics by evaluation`, for `--folds`."""
    predict = ""
    """`(run, model, stream, out, options) -> dict`, which writes the files of `bench predict`."""
    line = ""
    """`(run, load, question, tell) -> dict`, which answers `bench line`. `load()` gives the adapter."""
    export = ""
    """`(run, adapter, path, shape, finder) -> (description, agreements)`, for `bench export`."""
    trial = ""
    """A `bench.extending.contract.Trial`, which holds the images of `bench adapter check`."""
    publish = ""
    """`(record, table: Path, target: Path, anonymous: bool)`, which copies a table for others to see."""

    has_corruptions = False
    """Whether its benchmark gives the corrupted test sets of `--robustness`."""
    part_kind = "class"
    """What the scores beside the headline are of."""
    averages_parts = False
    """Whether the headline is the mean of those scores."""
    usual_variants: tuple[str, ...] = ()
    """The training sets that `bench compare` takes by default, the most usual first."""

    def score_name(self, metric: str, part: str | None = None) -> str:
        return f"{metric} on {part}" if part else metric

    def headline_part(self, metrics: Mapping[str, Any]) -> str | None:
        """The part whose score is the headline of a run with these metrics, if it is one part's."""
        return None

    def columns(self, metrics: Mapping[str, Any]) -> dict[str, Any]:
        """A run's scores in the table of `bench.results`."""
        return {self.headline: metrics.get(self.headline)}


@cache
def task_named(name: str) -> Task:
    built_in = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.ispkg]
    if name in built_in:
        return pkgutil.resolve_name(f"bench.tasks.{name}:TASK")
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        raise unknown("task", name, [*built_in, *installed.names])
    return installed[name].load()


def task_part(name: str, part: str) -> Any:
    """The object that one of a task's `module:object` attributes names."""
    if not (reference := getattr(task_named(name), part)):
        raise BadInput(f"The {name} task has no `{part}`.")
    return pkgutil.resolve_name(reference)


def _known(name: str) -> str:
    try:
        task_named(name)
    except BadInput as error:
        raise ValueError(str(error)) from None
    return name


TaskName = Annotated[str, AfterValidator(_known)]
"""For the fields of cards and records."""
