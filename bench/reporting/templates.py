"""The page's templates, and what they need to lay out a table."""

import re
from functools import cache
from typing import NamedTuple

import jinja2

from bench.core.folders import shipped
from bench.reporting.tables import Table


class IntervalAxis(NamedTuple):
    """The range over which a column's intervals are drawn."""

    low: float
    high: float
    signed: bool

    def place(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.1f}%"

    @property
    def zero(self) -> str | None:
        return self.place(0) if self.signed else None


def render(template: str, **values: object) -> str:
    """One of `report_templates`, with all text escaped."""
    return _environment().get_template(template).render(**values)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("report_templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["slug"] = slug
    environment.globals |= {"interval_axes": _interval_axes, "bounded_columns": _bounded_columns}
    return environment


def _bounded_columns(table: Table) -> set[str]:
    """Those with an interval in any row. Their other rows leave room for one, so that the values line up."""
    lines = (line for block in table.blocks for line in block.lines)
    return {key for line in lines for key, cell in line.items() if cell.low is not None}


def _interval_axes(table: Table) -> list[IntervalAxis | None]:
    """For each shown column, or None if it draws no intervals."""
    axes: list[IntervalAxis | None] = []
    for place, column in enumerate(table.shown_columns):
        measured = [row for block, rows in table.body if not block.published for row in rows]
        cells = [row[place] for row in measured] if column.drawn else []
        signed = bool(column.scale and column.scale.signed)
        ends = [end for cell in cells for end in (cell.value, cell.low, cell.high) if end is not None]
        ends += [0] if signed else []
        drawn = any(cell.low is not None for cell in cells) and min(ends) < max(ends)
        axes.append(IntervalAxis(min(ends), max(ends), signed) if drawn else None)
    return axes
