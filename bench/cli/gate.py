"""`bench gate`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.output import JsonOption, print_json
from bench.core.errors import BadInput
from bench.core.outputs import check_replaceable, replacing


def gate(
    baseline: Annotated[
        Path, typer.Option(metavar="DIR", help="The runs to hold the results to, such as results/reference.")
    ],
    results: Annotated[Path, typer.Option(metavar="DIR", help="The new runs.")] = Path("results"),
    max_drop: Annotated[
        float,
        typer.Option(metavar="POINTS", help="Fail on a larger drop in mAP or accuracy, whatever the noise."),
    ] = 5,
    floors: Annotated[
        list[str] | None,
        typer.Option("--floor", metavar="[CLASS=]POINTS", help="Fail below this score. May be repeated."),
    ] = None,
    max_slowdown: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Fail on a larger rise in latency, on equal hardware."),
    ] = None,
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Gate only this suite's rows.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="P", help="Gate only this profile's rows.")] = None,
    models: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Gate only these models.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Fail if results are worse than a baseline.

    Exits 0 if they are not, 1 on a regression, and 2 if the two can't be compared.
    """
    from bench.core.assignments import listed_names
    from bench.core.escaping import one_line
    from bench.gating import formats
    from bench.gating.checks import parse_limits
    from bench.gating.gate import run_gate
    from bench.records.reference import located

    limits = parse_limits(max_drop, floors or (), max_slowdown)
    names = listed_names(models)
    only = {"suite": [suite] if suite else [], "profile": [profile] if profile else [], "model": names}
    wanted = (markdown, formats.as_markdown), (junit, formats.as_junit)
    files = [(path.expanduser(), render) for path, render in wanted if path]
    if len({path.resolve() for path, _ in files}) < len(files):
        raise BadInput("--markdown and --junit name the same file.")
    for path, _ in files:
        check_replaceable(path, formats.OURS)
    outcome = run_gate(located(baseline), results.expanduser(), limits, only)
    for path, render in files:
        with replacing(path, formats.OURS) as draft:
            draft.write_text(render(outcome), encoding="utf-8")
    if as_json:
        print_json(formats.as_json(outcome))
    else:
        typer.echo(formats.as_text(outcome))
    for error in outcome.errors:
        typer.echo(f"Error: {one_line(error)}", err=True)
    raise typer.Exit(outcome.exit_code)
