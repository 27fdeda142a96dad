import json

import pytest
from typer.testing import CliRunner

from bench.cli import app

MARKS = [(120.5 + 1884.5 * turn, 640.25) for turn in range(12) if turn not in (3, 7)]


@pytest.fixture
def periods(tmp_path):
    def run(text, *options):
        (tmp_path / "marks.csv").write_text(text)
        return CliRunner().invoke(
            app, ["periods", str(tmp_path / "marks.csv"), *options], catch_exceptions=False
        )

    return run


def rows(pattern):
    return "".join(pattern.format(*mark) + "\n" for mark in MARKS)


@pytest.mark.parametrize(
    "text",
    [
        "along_mm,across_mm\n" + rows("{},{}"),
        "id,score,across_mm,along_mm\n" + rows("7,0.5,{1},{0}"),
        "along_mm,across_mm,score\n" + rows("{},{},"),
        "Line 2 export\n\nAlong (mm);Across (mm)\n" + rows("{};{}").replace(".", ","),
    ],
)
def test_json_gives_the_series(periods, text):
    (found,) = json.loads(periods(text, "--json").stdout)
    assert (found["period_mm"], found["across_mm"], found["marks"], found["turns"]) == (
        1884.5,
        640.25,
        10,
        12,
    )
    assert found["roll_diameter_mm"] == 599.85 and found["p_value"] < 1e-6


def test_the_table_names_the_roll(periods):
    output = periods("along_mm,across_mm\n" + rows("{},{}")).stdout
    assert "1 series among 10 marks" in output and "599.9" in output and "10/12" in output


def test_each_coil_is_searched_alone(periods):
    text = "coil,along_mm,across_mm\n" + rows("A,{},{}") + "B,5,5\n" + rows("C,{},{}")
    assert [one["coil"] for one in json.loads(periods(text, "--json").stdout)] == ["A", "C"]


def test_no_marks_are_no_series(periods):
    assert json.loads(periods("along_mm,across_mm\n", "--json").stdout) == []
    assert "No series among 0 marks" in periods("along_mm,across_mm\n").stdout


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("along_m,across_mm\n1,2\n", [], "along_mm"),
        ("along_mm,across_mm\n1,2\nx,3\n", [], "line 3"),
        ("coil,along_mm,across_mm\nA,1,2\n,3,4\n", [], "line 3"),
        ("along_mm,across_mm\n1,2\n", ["--shortest", "900", "--longest", "800"], "shortest"),
        ("along_mm,across_mm\n1,2\n", ["--lane", "0"], "lane"),
    ],
)
def test_bad_input_names_its_cause(periods, text, options, cause):
    result = periods(text, *options)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_coils_name_cannot_steer_the_terminal(periods):
    shown = periods("coil,along_mm,across_mm\n" + rows("[b]a\x1b[2J,{},{}")).stdout
    assert "[b]a [2J" in shown
