"""Numbers as people write them: with a decimal point or comma, and perhaps a thousands mark."""

import re
from collections.abc import Iterable

GROUPING_SPACES = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u00a0\u202f\u2009\u2019"))
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
AMBIGUOUS = "could have a decimal or a thousands mark"
WRITTEN_WITH = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """Its value under each decimal mark that fits: {'.': 1.651, ',': 1651.0} for '1.651'."""
    digits = text.translate(GROUPING_SPACES)
    return {
        mark: float(digits.replace("." if mark == "," else ",", "").replace(",", "."))
        for mark, pattern in WRITTEN_WITH.items()
        if pattern.fullmatch(digits)
    }


def decimal_mark(columns: Iterable[Iterable[str]]) -> str | None:
    """The mark that numbers such as 0,5 prove, if they agree. A column with text in it proves nothing."""
    marks: set[str] = set()
    for cells in columns:
        proved: set[str] = set()
        for cell in set(cells) - {""}:
            if not (values := readings(cell)):
                break
            proved.update(values if len(values) == 1 else ())
        else:
            marks |= proved
    return marks.pop() if len(marks) == 1 else None
