"""LaTeX tables, to be `\\input` into a paper that loads booktabs and graphicx."""

import re
from collections.abc import Iterable, Iterator

from bench.core.escaping import one_line
from bench.reporting.document import Document
from bench.reporting.tables import MISSING, Cell, Column, Note, Table

ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # At the start of a row, these would be read as options of the rule or line break before it.
        **{character: f"{{{character}}}" for character in "[]*("},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        MISSING: r"\textendash{}",
    }
)
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
PARAGRAPH = r"p{0.6\linewidth}"
LONGEST_UNWRAPPED = 50
MOST_UNPLACED = 16
"""LaTeX stops with an error when too many tables wait for a place."""


def escape(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", one_line(text).translate(ESCAPES))  # Two hyphens would become a dash.


def render(document: Document) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", f"% {one_line(document.summary)}"]
    lines += [f"% {one_line(damaged)}" for damaged in document.damaged]
    for number, (label, table) in enumerate(document.labelled.items(), start=1):
        lines += ["", *_table(table, label)]
        if number % MOST_UNPLACED == 0:
            lines += ["", r"\clearpage"]
    for section in document.sections:
        for statement in section.statements:
            lines += ["", _note(statement)]
    return "\n".join(lines) + "\n"


def _table(table: Table, label: str) -> Iterator[str]:
    columns = table.shown_columns
    yield from (
        r"\begin{table}[htbp]",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape(table.title)}}}",
        rf"\label{{tab:{label}}}",
    )
    yield from (SHRINK_TO_FIT, rf"\begin{{tabular}}{{{''.join(_alignments(table))}}}", r"\toprule")
    yield from _group_headings(table)
    yield _line(escape(column.title) for column in columns)
    for block, rows in table.body:
        yield r"\midrule"
        if block.title:
            yield _line([rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{escape(block.title)}}}}}"])
        for cells in rows:
            yield _line(map(_cell, columns, cells, strict=True))
    yield from (r"\bottomrule", r"\end{tabular}}")
    if notes := r"\par ".join(map(_note, table.shown_notes)):
        yield rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {notes}}}"
    yield r"\end{table}"


def _note(note: Note) -> str:
    return rf"\textbf{{{escape(note.lead)}}} {escape(note.text)}"


def _alignments(table: Table) -> Iterator[str]:
    for place, column in enumerate(table.shown_columns):
        longest = max(len(cells[place].text) for _, rows in table.body for cells in rows)
        yield "r" if column.scale else PARAGRAPH if longest > LONGEST_UNWRAPPED else "l"


def _group_headings(table: Table) -> Iterator[str]:
    if not table.groups:
        return
    yield _line(rf"\multicolumn{{{len(run)}}}{{c}}{{{escape(name)}}}" for name, run in table.groups)
    start = 1
    for name, run in table.groups:
        if name:
            yield rf"\cmidrule(lr){{{start}-{start + len(run) - 1}}}"
        start += len(run)


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(column: Column, cell: Cell) -> str:
    text = escape(cell.show(column))
    if column.scale and not cell.text:
        text = text.replace("-", "$-$")
    if column.code:
        text = rf"\texttt{{{text}}}"
    if cell.best:
        text = rf"\textbf{{{text}}}"
    aside = f"{cell.interval(column).replace('-', '$-$')} {escape(cell.marks)}".strip()
    return rf"{text} {{\scriptsize {aside}}}" if aside else text
