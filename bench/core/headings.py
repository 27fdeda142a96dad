"""The headings that mean the same in every table, the best first. Case and punctuation never matter."""

COIL_HEADINGS = (
    "coil",
    *(
        f"{thing}_{ending}"
        for thing in ("coil", "strip", "band", "bund")
        for ending in (
            "id",
            "no",
            "nr",
            "num",
            "number",
            "nummer",
            "n°",
            "#",
            "name",
            "code",
            "ref",
            "serial",
        )
    ),
    *("coil_ident", "strip_ident", "bund", "bobine", "bobina"),
    *("卷号", "钢卷号", "钢卷", "コイル番号", "코일번호"),
)
