"""Turning errors that are the user's to mend into one message and exit code 2."""

from typing import Any

import typer
from typer.core import TyperGroup

from bench.core.errors import BadInput, explain

FAILED = 1
BAD_INPUT = 2


class PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # `bench ... | head`, which typer ends quietly.
        except (BadInput, OSError, ImportError) as error:
            message = explain(error)
            if message is None:
                raise
            typer.echo(f"Error: {message}", err=True)
            raise typer.Exit(BAD_INPUT) from None
