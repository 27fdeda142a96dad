"""`bench list`."""

from collections.abc import Sequence
from typing import Any

import typer

from bench.cli.output import JsonOption, console, print_json

app = typer.Typer(help="List the models, suites or data sets.", no_args_is_help=True)


@app.command()
def models(as_json: JsonOption = False) -> None:
    """Built-in models, those of installed plug-ins, and those in ./adapters."""
    from bench.cards.models import find_models

    found = find_models()
    fields = {"name", "title", "task", "origin", "adapter", "citation", "licence", "note"}
    rows = [card.model_dump(include=fields) for card in found.cards.values()]
    _show(rows, ("name", "title", "task", "licence", "origin"), as_json)
    for problem in found.broken.values():
        typer.echo(f"Left out: {problem}", err=True)


@app.command()
def suites(as_json: JsonOption = False) -> None:
    """The built-in suites."""
    from bench.cards.suites import suite_cards

    fields = {"name", "title", "description", "task", "dataset", "simulator", "models"}
    rows = [card.model_dump(include=fields) for card in suite_cards().values()]
    _show(rows, ("name", "description", "models"), as_json)


@app.command()
def datasets(as_json: JsonOption = False) -> None:
    """The named data sets, and whether this machine has them."""
    from bench.cards.datasets import dataset_cards
    from bench.datasets.locating import is_present

    rows = [
        card.model_dump(include={"name", "title", "description", "credit", "terms", "note"})
        | {"present": is_present(card)}
        for card in dataset_cards().values()
    ]
    _show(rows, ("name", "title", "present"), as_json)


def _show(rows: Sequence[dict[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        print_json(rows)
        return
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, no_wrap=column == "name", overflow="fold")
    for row in rows:
        table.add_row(*(_cell(row[column]) for column in columns))
    console().print(table)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)
