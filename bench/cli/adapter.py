"""`bench adapter`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.errors import FAILED
from bench.cli.output import JsonOption, print_json

app = typer.Typer(help="Add a model of your own, and test its adapter.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The model's name, which is its card's.")]


@app.command()
def new(
    name: Name,
    trained: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="A trained model: .onnx, or an Ultralytics .pt."),
    ] = None,
) -> None:
    """Write a card and a short, working adapter into ./adapters."""
    from bench.extending.scaffold import scaffold

    for path in scaffold(name, trained and trained.expanduser()):
        typer.echo(f"Wrote {path}")
    typer.echo(f"Next: bench adapter check {name}{' --data NAME|PATH' if trained else ''}")


@app.command()
def check(
    name: Name,
    profile: Annotated[str, typer.Option(metavar="P", help="smoke, quick, standard or paper.")] = "smoke",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="NAME|PATH", help="Use eight images of this set, not drawn ones.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="D", help="cpu, cuda or cuda:N.")] = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Train a model on a few images, and explain where its adapter breaks the contract."""
    from bench.cards.models import model_card
    from bench.cards.profiles import PROFILES
    from bench.core.assignments import parse_assignments
    from bench.core.errors import unknown
    from bench.extending.contract import check_adapter
    from bench.running.executors.devices import find_devices

    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    card, overrides = model_card(name), parse_assignments(assignments or ())
    findings, results = [], sys.stdout
    with redirect_stdout(sys.stderr):  # What the adapter prints is no result.
        for finding in check_adapter(card, profile, overrides, data, find_devices(device)[0].name):
            findings.append(finding)
            if not as_json:
                status = "FAILED" if finding.status == "failed" else finding.status
                typer.echo(f"{status:<8}{finding.check:<10}{finding.detail}", results)
    passed = all(finding.status != "failed" for finding in findings)
    if as_json:
        print_json({"model": name, "passed": passed, "checks": [finding._asdict() for finding in findings]})
    else:
        typer.echo(f"{name} {'keeps' if passed else 'breaks'} the contract.")
    raise typer.Exit(0 if passed else FAILED)
