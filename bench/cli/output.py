"""Results go to stdout; progress and notes go to stderr."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

ResultsOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder of runs.  [default: results]", show_default=False),
]
ReferenceOption = Annotated[
    bool | None,
    typer.Option(
        help="Add the project's reference runs, or leave them out.  "
        "[default: without --results, they are added where they share a board or you have no runs]",
        show_default=False,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, to stdout.")]
FilesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=FILE", help="A file that the model needs, and its card does not name."
    ),
]
PIPED_WIDTH = 160


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, allow_nan=False))


def console(stderr: bool = False) -> Console:
    """Square brackets and colons in what it prints stay text: style with `rich.text.Text`."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = max(made.width, PIPED_WIDTH)
    return made


def plain_table(texts: Iterable[str], numbers: Iterable[str] = ()) -> Table:
    """From the headings of its columns. Those of numbers are set to the right."""
    from rich.table import Column, Table

    return Table(*texts, *(Column(heading, justify="right") for heading in numbers), box=None, pad_edge=False)
