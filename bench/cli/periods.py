"""`bench periods`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.output import JsonOption, console, plain_table, print_json
from bench.core.errors import BadInput
from bench.core.escaping import one_line
from bench.periods.search import USUAL_SLIP, Search, parse_slip

Row = Mapping[str, Any]
CAUSES = {"camera": "the camera's: locked to the frames or tiles", "long_defect": "one long defect"}
MOST_OTHERS_LISTED = 10
SLIP_TEXT = "-".join(f"{100 * end:g}" for end in USUAL_SLIP)


def periods(
    marks: Annotated[
        Path,
        typer.Argument(
            metavar="MARKS",
            help="A table with the columns along_mm and across_mm, or a folder of `bench predict`.",
        ),
    ],
    frame_length: Annotated[
        float | None,
        typer.Option(metavar="MM", help="The strip in one frame. Tells the camera's marks from a roll's."),
    ] = None,
    rolls: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The mill's rolls: name, diameter, exit thickness.")
    ] = None,
    thickness: Annotated[
        float | None,
        typer.Option(metavar="MM", help="The strip's, at the camera. [default: the thinnest in --rolls]"),
    ] = None,
    slip: Annotated[str, typer.Option(metavar="LOW-HIGH", help="Forward slip, in percent.")] = SLIP_TEXT,
    shortest: Annotated[float, typer.Option(metavar="MM", help="The shortest period.")] = Search.shortest_mm,
    longest: Annotated[float, typer.Option(metavar="MM", help="The longest period.")] = Search.longest_mm,
    lane: Annotated[
        float, typer.Option(metavar="MM", help="How far to the side of the last marks the next may lie.")
    ] = Search.lane_mm,
    level: Annotated[
        float,
        typer.Option(metavar="P", max=1, help="The chance, at most, of a false series in a class of a coil."),
    ] = Search.level,
    as_json: JsonOption = False,
) -> None:
    """Find the marks that recur along a coil, and the roll that their period points to."""
    from bench.periods.causes import explained_series
    from bench.periods.predicted import read_any_marks
    from bench.periods.rolls import describe, read_rolls

    search, slips = Search(shortest, longest, lane, level), parse_slip(slip)
    _check_lengths(frame_length, thickness, rolls)
    mill = read_rolls(rolls, thickness) if rolls else []
    listed, rows = read_any_marks(marks), []
    named = [any(key[place] for key in listed.marks) for place in (0, 1)]
    unframed = False
    for key, found in listed.marks.items():
        names = {
            column: name for column, name, known in zip(("coil", "class"), key, named, strict=True) if known
        }
        frame = frame_length or listed.frames_mm.get(key[0])
        for series in explained_series(found, frame, search):
            rows.append(names | describe(series, mill, slips))
            unframed |= series.is_roll and not frame
    if unframed:
        listed.notes.append(
            "If the marks were found in frames, give --frame-length: the camera's can pass for a roll's."
        )
    if as_json:
        print_json(rows)
    else:
        count = sum(len(found.along_mm) for found in listed.marks.values())
        printed = sum(row["cause"] == "roll" for row in rows)
        kind = "from rolls " * (printed < len(rows))
        console().print(
            f"{printed or 'No'} series {kind}among {count:,} marks, at the {100 * level:g}% level."
        )
        print_series(rows)
    for note in listed.notes:
        console(stderr=True).print(note, soft_wrap=True)


def _check_lengths(frame_length: float | None, thickness: float | None, rolls: Path | None) -> None:
    if frame_length is not None and not 10 <= frame_length < math.inf:
        raise BadInput(f"--frame-length takes millimetres, from 10 up, not {frame_length:g}.")
    if thickness is not None and not 0 < thickness < math.inf:
        raise BadInput(f"--thickness must be above 0, not {thickness:g}.")
    if thickness and not rolls:
        raise BadInput("--thickness needs --rolls.")


def print_series(rows: Sequence[Row]) -> None:
    """Takes series as JSON. Those of rolls are numbered, and the others follow."""
    from bench.periods.series import range_text

    rolls, others = ([row for row in rows if (row["cause"] == "roll") == wanted] for wanted in (True, False))
    names = [name for name in ("coil", "class") if rows and name in rows[0]]
    if rolls:
        named = ["likely roll"] * ("rolls" in rolls[0])
        figures = ["period mm", "roll diameter mm", "across mm", "from m", "to m", "marks/turns", "p at most"]
        table = plain_table(["series", *names, *named], figures)
        for number, row in enumerate(rolls, 1):
            table.add_row(
                str(number),
                *(one_line(row[name]) for name in names),
                *(one_line(_likely_roll(row)) for _ in named),
                f"{row['period_mm']:.1f}",
                range_text(row["roll_diameter_range_mm"]),
                *_place(row),
                f"{row['marks']}/{row['turns']}",
                f"{row['p_value']:.1g}",
            )
        console().print(table)
    if others:
        longest = sorted(others, key=lambda row: -row["marks"])[:MOST_OTHERS_LISTED]
        cut = f" The {len(longest)} longest are listed; --json has all." * (len(longest) < len(others))
        console().print(f"\nSeries that no roll printed: {len(others)}.{cut}")
        table = plain_table([*names, "cause"], ["period mm", "across mm", "from m", "to m", "marks"])
        for row in longest:
            cells = CAUSES[row["cause"]], f"{row['period_mm']:.1f}", *_place(row), str(row["marks"])
            table.add_row(*(one_line(row[name]) for name in names), *cells)
        console().print(table)


def _place(row: Row) -> list[str]:
    return [f"{row['across_mm']:.1f}", *(f"{row[name] / 1000:.1f}" for name in ("start_mm", "end_mm"))]


def _likely_roll(row: Row) -> str:
    if row["rolls"]:
        return " or ".join(dict.fromkeys(roll["name"] for roll in row["rolls"]))
    return f"none (nearest: {row['nearest_roll']['name']})"
