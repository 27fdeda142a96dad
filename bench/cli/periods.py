"""`bench periods`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.output import JsonOption, console, plain_table, print_json
from bench.core.escaping import one_line
from bench.periods.search import Search


def periods(
    marks: Annotated[
        Path, typer.Argument(metavar="MARKS.csv", help="Columns along_mm, across_mm; optionally score, coil.")
    ],
    shortest: Annotated[float, typer.Option(metavar="MM", help="The shortest period.")] = Search.shortest_mm,
    longest: Annotated[float, typer.Option(metavar="MM", help="The longest period.")] = Search.longest_mm,
    lane: Annotated[
        float, typer.Option(metavar="MM", help="How far to the side of the last marks the next may lie.")
    ] = Search.lane_mm,
    level: Annotated[
        float, typer.Option(metavar="P", max=1, help="The chance, at most, of a false series in a coil.")
    ] = Search.level,
    as_json: JsonOption = False,
) -> None:
    """Find the marks that recur along a coil, and the roll diameter that their period implies."""
    from bench.periods.finder import find_series
    from bench.periods.mark_lists import read_marks

    search = Search(shortest, longest, lane, level)
    coils = read_marks(marks)
    rows: list[dict[str, Any]] = [
        ({"coil": coil} if coil else {}) | series.as_json()
        for coil, found in coils.items()
        for series in find_series(*found, search)
    ]
    if as_json:
        print_json(rows)
        return
    count = sum(len(found.along_mm) for found in coils.values())
    console().print(f"{len(rows) or 'No'} series among {count:,} marks, at the {100 * level:g}% level.")
    print_series(rows)


def print_series(rows: Sequence[Mapping[str, Any]]) -> None:
    if not rows:
        return
    names = [name for name in ("coil", "class") if name in rows[0]]
    figures = ["period mm", "roll diameter mm", "across mm", "from m", "to m", "marks/turns", "p at most"]
    table = plain_table(["series", *names], figures)
    for number, row in enumerate(rows, 1):
        table.add_row(
            str(number),
            *(one_line(row[name]) for name in names),
            *(f"{row[name]:.1f}" for name in ("period_mm", "roll_diameter_mm", "across_mm")),
            *(f"{row[name] / 1000:.1f}" for name in ("start_mm", "end_mm")),
            f"{row['marks']}/{row['turns']}",
            f"{row['p_value']:.1g}",
        )
    console().print(table)
