"""The two papers' tables and claims, read from the data files beside this one."""

import math
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from bench.cards.toml import read_card


class PaperPart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PublishedRow(PaperPart):
    title: str
    model: str = ""
    """The name of our card for it, if there is one."""
    variant: str = ""
    values: list[float]


class PublishedTable(PaperPart):
    suite: str
    number: int
    data: str
    headline: str
    """The column that the paper's claims are about."""
    classes: dict[str, str] = {}
    """The paper's heading for each class, in its order."""
    differences: list[str] = []
    columns: list[str]
    rows: list[PublishedRow]

    def figures(self, row: PublishedRow) -> dict[str, float | None]:
        """In our units, fractions and milliseconds. None where the paper prints a dash."""
        figures: dict[str, float | None] = {}
        for column, value in zip(self.columns, row.values, strict=True):
            key, factor = ("latency_ms", 1000) if column == "seconds" else (column, 0.01)
            figures[key] = None if math.isnan(value) else round(value * factor, 6)
        return figures

    def row(self, model: str, variant: str) -> PublishedRow | None:
        return next((row for row in self.rows if (row.model, row.variant) == (model, variant)), None)

    def score(self, model: str, variant: str) -> float | None:
        row = self.row(model, variant)
        return self.figures(row).get(self.headline) if row else None


class Claim(PaperPart):
    statement: str
    model: str
    baseline: str


class Paper(PaperPart):
    cite: str
    reference: str
    differences: list[str]
    """What sets its protocol apart from ours, in all of its tables."""
    claims: list[Claim]
    tables: list[PublishedTable]


@cache
def papers() -> list[Paper]:
    return [read_card(file, Paper) for file in sorted(Path(__file__).parent.glob("*.toml"))]


def published(suite: str) -> tuple[Paper, PublishedTable] | None:
    """The table that a suite repeats, and its paper."""
    return next(
        ((paper, table) for paper in papers() for table in paper.tables if table.suite == suite), None
    )


def paper_title(model: str) -> str:
    """What the papers call the model of one of our cards."""
    rows = (row for paper in papers() for table in paper.tables for row in table.rows)
    return next(row.title for row in rows if row.model == model)
