"""The command line: a thin module per verb, which imports anything heavy only when it is called."""

import typer

from bench.cli import (
    adapter,
    compare,
    data,
    export,
    gate,
    line,
    listing,
    periods,
    predict,
    report,
    run,
    score,
)
from bench.cli.errors import PlainErrors

app = typer.Typer(
    cls=PlainErrors,
    help="A benchmark and leaderboard for surface-defect detection on steel.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

app.command("run")(run.run)
app.command("report")(report.report)
app.command("score")(score.score)
app.command("compare")(compare.compare)
app.command("gate")(gate.gate)
app.command("predict")(predict.predict)
app.command("line")(line.line)
app.command("periods")(periods.periods)
app.command("export")(export.export)
app.add_typer(adapter.app, name="adapter")
app.add_typer(data.app, name="data")
app.add_typer(listing.app, name="list")


def main() -> None:
    app(prog_name="bench")
