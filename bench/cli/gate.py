"""`bench gate`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.output import JsonOption, print_json


def gate(
    baseline: Annotated[Path, typer.Option(metavar="DIR", help="The runs to hold the results to.")],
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
    from bench.core.escaping import one_line
    from bench.gating import formats
    from bench.gating.gate import run_gate
    from bench.gating.limits import parse_limits

    limits = parse_limits(max_drop, floors or (), max_slowdown)
    names = [name.strip() for name in ",".join(models or ()).split(",") if name.strip()]
    only = {"suite": [suite] if suite else [], "profile": [profile] if profile else [], "model": names}
    outcome = run_gate(baseline.expanduser(), results.expanduser(), limits, only)
    for path, render in ((markdown, formats.as_markdown), (junit, formats.as_junit)):
        if path:
            path.expanduser().parent.mkdir(parents=True, exist_ok=True)
            path.expanduser().write_text(render(outcome), encoding="utf-8")
    if as_json:
        print_json(formats.as_json(outcome))
    else:
        typer.echo(formats.as_text(outcome))
    for error in outcome.errors:
        typer.echo(f"Error: {one_line(error)}", err=True)
    raise typer.Exit(outcome.exit_code)
