"""Reading a report's tables back, for its tests."""

from bench.reporting.report import load_report


def tables(results, kind="leaderboard", **options):
    return [table for table in load_report(results, **options).document.tables if table.kind == kind]


def lines(table, published=False):
    """Each row's cells by column key."""
    keys = [column.key for column in table.shown_columns]
    rows = (cells for block, rows in table.body if block.published == published for cells in rows)
    return [dict(zip(keys, cells, strict=True)) for cells in rows]


def by_model(table, published=False):
    return {line["model"].key or line["model"].text: line for line in lines(table, published)}


def notes(table):
    return " ".join(point for note in table.notes for point in note.text.splitlines())
