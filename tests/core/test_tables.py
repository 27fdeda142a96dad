import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.core.errors import BadInput
from bench.core.tables import read_table, write_table
from tests.support.workbooks import write_workbook

COLUMNS = {"name": ("label",), "along_mm": ("y",)}
SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def read(tmp_path):
    def table(content):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t.csv", COLUMNS)

    return table


@SEEDED
@given(
    rows=st.lists(
        st.tuples(st.text('aé辊,;"| 1\n', min_size=1), st.integers(-(10**8), 10**8)), min_size=1, max_size=6
    ),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    above=st.sampled_from(["", "\ufeff", 'Marks, line 2; 5" roll\r\n\r\n', "sep=;\n"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_any_way_of_saving_gives_the_same_cells(read, rows, separator, mark, above, ending):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending)
    writer.writerow(["Other", " LABEL ", "Along (mm)"])
    for name, hundredths in rows:
        writer.writerows([["", name, f"{hundredths / 100:.2f}".replace(".", mark)], ["", "", ""]])
    table = read(above + text.getvalue())
    assert table.text("name") == [name.strip() for name, _ in rows]
    assert table.numbers("along_mm").tolist() == [hundredths / 100 for _, hundredths in rows]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("name;y\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("name,y\na,1.234\nb,812.000\n", [1.234, 812]),
        ("name;y\na;1.234\nb;2,5\n", [1234, 2.5]),
        ("name;y\na;1.234,5\nb;1 000\n", [1234.5, 1000]),
        ('name,y\na,"1,234"\nb,2.5\n', [1234, 2.5]),
        ("name,y\ra,1.234\rb,\u22122e1\r", [1.234, -20]),
    ],
)
def test_other_numbers_settle_a_mark(read, text, values):
    assert read(text).numbers("along_mm").tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name,y\na,"1,234"\n', "line 2: '1,234' .* thousands"),
        ("name;y\na;1,234\n", "'1,234' .* thousands"),
        ("name;y\na;1.234\n", "'1.234' .* thousands"),
        ("name\ty\n0.5\t1.234\nb\t7\n", "'1.234' .* thousands"),
        ("name,y\na,812\nb,1.234\n", "line 3: '1.234' .* thousands"),
        ("name;y\na;0,5\nb;0.5\nc;1.234\n", "line 4: '1.234' .* thousands"),
        ("title\n\nname,y\na,1\n\nb,nan\n", "line 6: column 'y' needs a number, not 'nan'"),
        ("name,y\na,1_0\n", "not '1_0'"),
        ("name,y\na\n", "line 2: .* not a blank"),
        ("name,y\na,1,5\n", "line 2: 3 cells under 2 headings"),
        ('name,y\n"a,1\nb,2\nc,3', "line 2: .* never closed"),
        ("name,y,Y\na,1,2\n", "two columns"),
        ("name,x\na,1\n", "no column is headed 'along_mm' or 'y'. Line 1 has: name, x"),
        ("", "empty"),
        ("name,y\né,1".encode("cp1252"), "line 2: .* not UTF-8"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text).numbers("along_mm")


def test_text_stays_text_in_a_spreadsheet_and_comes_back_unchanged(tmp_path):
    names = ["=1+1", "@a", "-x", "+y", "it's"]
    write_table(tmp_path / "t.csv", list(COLUMNS), [(name, -1.5) for name in names])
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-1.5"
    assert read_table(tmp_path / "t.csv", COLUMNS).text("name") == names


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    rows = [["Line 2"], [], ["Label", "y", "Shift"], [17, 1.651, "night"], [], ["b", 812]]
    table = read_table(write_workbook(tmp_path / "t.xlsx", {"Notes": [["hello"]], "Marks": rows}), COLUMNS)
    assert (table.text("name"), table.numbers("along_mm").tolist()) == (["17", "b"], [1.651, 812])
    assert (table.lines, table.unused) == ([4, 6], ["the sheet 'Notes'", "the column 'Shift'"])


def test_a_workbook_that_is_damaged_or_has_two_tables_is_refused(tmp_path):
    rows = [["name", "y"], ["a", 1]]
    path = write_workbook(tmp_path / "t.xlsx", {"May": rows, "June": rows})
    with pytest.raises(BadInput, match="'May' and 'June'"):
        read_table(path, COLUMNS)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(BadInput, match="not a readable workbook"):
        read_table(path, COLUMNS)


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", {"A": [["name", "y"], ["A17", 1], ["", 2], ["", 3]]}, "A2:A3")
    assert read_table(path, COLUMNS).text("name") == ["A17", "A17", ""]
