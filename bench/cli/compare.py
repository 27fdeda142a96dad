"""`bench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bench.cli.output import JsonOption, ReferenceOption, ResultsOption, print_json
from bench.core.assignments import listed_names

if TYPE_CHECKING:
    from bench.leaderboard.rows import Row
    from bench.leaderboard.statistics import Comparison

VERDICTS = {
    "better": "{0} beats {1}.",
    "worse": "{1} beats {0}.",
    "tie": "A tie: noise could explain the difference between {0} and {1}.",
    None: "No verdict.",
}


def compare(
    first: Annotated[
        str, typer.Argument(metavar="MODEL_A", help="A model, MODEL:KEY=VALUE or reference/MODEL.")
    ],
    second: Annotated[str, typer.Argument(metavar="MODEL_B")],
    suite: Annotated[str, typer.Option(metavar="NAME")],
    results: ResultsOption = None,
    reference: ReferenceOption = None,
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="[default: the newest that both have]")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="NAME", help="The data set, in a suite that was run on several.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            metavar="K", help="The rows of --folds K, or with 0 of one split. [default: the newest]"
        ),
    ] = None,
    variant: Annotated[
        str, typer.Option(metavar="V[,W]", help="The training set of both, or of each.", show_default=False)
    ] = "",
    part: Annotated[
        str | None,
        typer.Option("--class", "--test", metavar="NAME", help="One class, or one test set of strips."),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="M", help="map50, map75, map (50:95), or an extra IoU such as map33."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Does A beat B, by how much, and how small a difference could this test set show?"""
    from bench.core.errors import BadInput
    from bench.core.escaping import one_line
    from bench.leaderboard.compare import find_pair
    from bench.leaderboard.wording import differences_in_making
    from bench.records.reference import RESULTS, read_results
    from bench.records.store import REFERENCE

    name = Path(suite).stem if suite.lower().endswith(".toml") else suite
    models = {model.partition(":")[0] for model in (first, second)}
    if reference is None and any(model.startswith(f"{REFERENCE}/") for model in models):
        reference = True
    runs, damaged = read_results(
        results,
        reference,
        lambda own: models <= {run.record.model for run in own if run.record.suite == name},
    )
    for run in damaged:
        typer.echo(one_line(f"Left out: {run.reason}"), err=True)
    runs = [run for run in runs if run.record.fold is None and folds in (None, run.record.folds)]
    if not runs:
        which = "" if folds is None else f" with --folds {folds}"
        raise BadInput(
            f"{results or RESULTS} holds no runs{which}. "
            "Make some with `bench run` or `bench score --record`."
        )
    wanted = {"suite": name, "data set": data, "profile": profile}
    pair = find_pair(runs, (first, second), wanted, listed_names([variant]))
    record = pair.first.record
    part = part or pair.first.headline_part
    metric = metric or pair.first.headline
    result = pair.compare(part, metric)
    differences = differences_in_making(pair.first, pair.second)
    if as_json:
        board: dict[str, Any] = {
            "suite": record.suite,
            "profile": record.profile,
            "dataset": record.dataset.name,
        }
        sides = {"a": _side(pair.first, part, metric), "b": _side(pair.second, part, metric)}
        asked = {"simulated": record.dataset.simulated, "metric": metric, "part": part}
        board["folds"] = record.folds or None
        print_json(result._asdict() | board | asked | sides | {"differences": differences})
    else:
        lines = _lines(pair.first, pair.second, result, part, metric)
        typer.echo("\n".join(map(one_line, [*lines, *differences])))
    for note in pair.notes:
        typer.echo(one_line(note), err=True)


def _side(row: Row, part: str | None, metric: str) -> dict[str, Any]:
    value, low, high, _ = row.interval(part, metric)
    about = row.record.model_dump(include={"model", "variant", "imported", "overrides", "departures"})
    about |= {"division": row.record.division}
    return about | {"reference": row.reference, "seeds": row.seeds, "value": value, "low": low, "high": high}


def _lines(first: Row, second: Row, result: Comparison, part: str | None, metric: str) -> list[str]:
    from bench.leaderboard.statistics import TEST_SET_ONLY
    from bench.leaderboard.wording import bounds, counted, points, row_name

    record, names = first.record, [row_name(first), row_name(second)]
    data = f"{record.dataset.name}{' (simulated)' if record.dataset.simulated else ''}"
    data += f", {record.folds} folds" if record.folds else ""
    lines = [f"{first.task.score_name(metric, part)} on {data}, profile {record.profile}, with 95% intervals"]
    width = max(map(len, (*names, "difference")))
    for name, row in zip(names, (first, second), strict=True):
        own = row.interval(part, metric)
        seeds = counted(len(row.runs), "seed")
        lines.append(f"  {name:{width}}  {points(own.value):>6}  {bounds(own):>14}  {seeds}")
    lines.append(f"  {'difference':{width}}  {points(result.delta, '+'):>6}  {bounds(result):>14}  paired")
    lines.append(VERDICTS[result.verdict].format(*names))
    if result.smallest_difference:
        smallest = points(result.smallest_difference)
        lines.append(
            f"The smallest difference that this test set would show four times in five: {smallest} points."
        )
    if result.verdict is None and result.note == TEST_SET_ONLY:
        return [*lines, result.note, "For a verdict, give either model three seeds."]
    return [*lines, result.note] if result.note else lines
