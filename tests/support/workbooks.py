"""Writes the least that makes an .xlsx file."""

import zipfile

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def write_workbook(path, sheets, merged=""):
    """`sheets` holds the rows under each sheet's name. Numbers are stored as numbers."""
    listed = links = ""
    merges = merged and f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>'
    with zipfile.ZipFile(path, "w") as book:
        for index, (name, rows) in enumerate(sheets.items(), 1):
            listed += f'<sheet name="{name}" sheetId="{index}" r:id="s{index}"/>'
            links += (
                f'<Relationship Id="s{index}" Type="{RELATION}/worksheet" Target="worksheets/{index}.xml"/>'
            )
            data = "".join(_row(line, row) for line, row in enumerate(rows, 1))
            book.writestr(
                f"xl/worksheets/{index}.xml", f"<worksheet><sheetData>{data}</sheetData>{merges}</worksheet>"
            )
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{RELATION}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        top = f'<Relationship Id="b" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{top}</Relationships>")
    return path


def _row(line, row):
    cells = "".join(
        f'<c r="{column}{line}" t="inlineStr"><is><t>{value}</t></is></c>'
        if isinstance(value, str)
        else f'<c r="{column}{line}"><v>{value}</v></c>'
        for column, value in zip("ABCDEFGHIJ", row, strict=False)
    )
    return f'<row r="{line}">{cells}</row>'
