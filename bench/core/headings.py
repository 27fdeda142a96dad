"""The headings that mean the same in every table, the best first. Case and punctuation never matter."""

COIL_HEADINGS = (
    "coil",
    *(
        f"{thing}_{ending}"
        for thing in ("coil", "strip")
        for ending in ("id", "no", "nr", "num", "number", "name", "code", "#", "ident")
    ),
    *("bund", "bund_nr", "bundnummer", "coilnummer", "bobine", "bobina"),
    *("卷号", "钢卷号", "钢卷", "コイル番号", "코일번호"),
)
