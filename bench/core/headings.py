"""The headings that mean the same in every table, the best first. Case and punctuation never matter."""

COIL_HEADINGS = (
    *(
        f"{thing}{ending}"
        for thing in ("coil", "strip")
        for ending in ("", "_id", "_no", "_nr", "_num", "_number", "_name", "_code", "#", "_ident")
    ),
    *("group", "group_id", "bund", "bund_nr", "bundnummer", "coilnummer", "bobine", "bobina"),
    *("卷号", "钢卷号", "钢卷", "コイル番号", "코일번호"),
)
