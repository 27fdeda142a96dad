import json

import pytest
from typer.testing import CliRunner

from bench.cli import app
from tests.support.workbooks import write_workbook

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
    assert "1 series among 10 marks" in output and "555-600" in output and "10/12" in output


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
        ("along_mm,across_mm\n1,2\n", ["--frame-length", "1.024"], "millimetres"),
        ("along_mm,across_mm\n1,2\n", ["--frame-length", "nan"], "--frame-length"),
        ("along_mm,across_mm\n1,2\n", ["--slip", "5-2"], "--slip"),
        ("along_mm,across_mm\n1,2\n", ["--slip", "2,5"], "--slip"),
        ("along_mm,across_mm\n1,2\n", ["--thickness", "2"], "--rolls"),
        ("along_mm,across_mm\n,2\n", [], "line 2"),
    ],
)
def test_bad_input_names_its_cause(periods, text, options, cause):
    result = periods(text, *options)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_coils_name_cannot_steer_the_terminal(periods):
    shown = periods("coil,along_mm,across_mm\n" + rows("[b]a\x1b[2J,{},{}")).stdout
    assert "[b]a [2J" in shown


def listed(result):
    return json.loads(result.stdout)


def test_classes_are_kept_apart(periods):
    text = "Defect class,along_mm,across_mm\n" + "".join(
        f"{('dent', 'pit', 'Dent', 'pit')[turn % 4]},{900.5 * turn},300\n" for turn in range(24)
    )
    found = [(one["class"], one["period_mm"]) for one in listed(periods(text, "--json"))]
    assert found == [("dent", 1801), ("pit", 1801)]


def test_a_frame_length_shows_the_cameras_marks(periods):
    text = "along_mm,across_mm\n" + rows("{},{}") + "".join(f"{1024 * n + n % 3},90\n" for n in range(20))
    unframed = periods(text, "--json")
    assert [one["cause"] for one in listed(unframed)] == [
        "roll",
        "roll",
    ] and "--frame-length" in unframed.stderr
    roll, camera = listed(periods(text, "--json", "--frame-length", "1024"))
    assert (roll["period_mm"], camera["cause"], camera["roll_diameter_mm"]) == (1884.5, "camera", None)
    shown = periods(text, "--frame-length", "1024")
    assert "1 series from rolls" in shown.stdout and "the camera's" in shown.stdout and not shown.stderr


def test_diameters_allow_for_forward_slip(periods):
    (found,) = listed(periods("along_mm,across_mm\n" + rows("{},{}"), "--json", "--slip", "2-5%"))
    assert found["roll_diameter_range_mm"] == pytest.approx([599.85 / 1.05, 599.85 / 1.02], abs=0.01)


# The marks' period is pi x 600: F6's 466 mm, with 3% slip, drawn out from 2.5 mm to 2.
MILL = [["F5", 600, 3.4], ["F6", 466, 2.5], ["F7", 650, 2]]


@pytest.fixture
def with_rolls(periods, tmp_path):
    def run(content, *options):
        if isinstance(content, str):
            (path := tmp_path / "rolls.csv").write_text(content, encoding="utf-8")
        else:
            path = write_workbook(tmp_path / "rolls.xlsx", content)
        return periods("along_mm,across_mm\n" + rows("{},{}"), "--rolls", str(path), *options)

    return run


@pytest.mark.parametrize(
    "table",
    [
        "name,diameter,exit thickness\nF5,600,3.4\nF6,466,2.5\nF7,650,2\n",
        "\ufeffMill 2\r\n\r\nStand;Ø [mm];Exit gauge (mm)\r\nF7;650;2,00\r\nF6;466;2,50\r\n;;\r\n",
        "roll\tdiameter_mm\texit_thickness_mm\nF6\t466\t2.5\nF7\t650\t2\nPinch roll\t900\t\n",
        {
            "Notes": [["Reground in May"]],
            "Rolls": [["Rolls"], ["Name", "Diameter (mm)", "Exit thickness"], *MILL],
        },
    ],
)
def test_the_likely_roll_is_named(with_rolls, table):
    (found,) = listed(with_rolls(table, "--json"))
    assert found["likely_roll"] == "F6" and [one["slip"] for one in found["rolls"]] == [
        pytest.approx(0.03, 0.01)
    ]
    assert found["roll_diameter_range_mm"][0] < 466 < found["roll_diameter_range_mm"][1]


def test_rolls_that_fit_alike_are_all_named_and_none_is_forced(with_rolls):
    header = "stand,roll,diameter,exit thickness\n"
    assert "F7 top or F7 bottom" in with_rolls(header + "F7,bottom,595,2\nF7,top,580,2\n").stdout
    assert "none (nearest: F7 top)" in with_rolls(header + "F7,top,500,2\n").stdout
    assert listed(with_rolls(header + "F7,top,500,2\n", "--json"))[0]["likely_roll"] is None


def test_the_thickness_at_the_camera_leaves_out_later_stands(with_rolls):
    table = "name,diameter,exit thickness\nF5,428,3.4\nF6,466,2.5\nF7,580,2\n"
    (found,) = listed(with_rolls(table, "--json", "--thickness", "2.5"))
    assert [one["name"] for one in found["rolls"]] == ["F5"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "no rolls"),
        ("F6,0.466,2.5", "millimetres"),
        ("F6,466,0", "above 0"),
        (",466,2", "no name"),
        ("F6 top,466,2.5\nF6 bottom,466,\nF7,650,2", "line 3"),
    ],
)
def test_a_bad_table_of_rolls_names_its_cause(with_rolls, lines, cause):
    result = with_rolls(f"name,diameter,exit thickness\n{lines}\n")
    assert result.exit_code == 2 and cause in result.stderr


def predicted_boxes():
    """A roll, an artefact at the top of each frame, and a scratch, in frames of 500 rows of 2 mm."""
    for turn in range(12):
        frame, row = divmod(100 + 685 * turn, 500)
        yield frame, "dent", 300, row - 8, row + 8
    for frame in range(16):
        yield frame, "dent", 900, 0, 10 + frame * 7 % 11
        yield frame, "scratch", 600, frame * 5 % 7, 500


def test_the_table_of_predict_shows_its_own_frames(periods):
    text = "image,class,score,xmin,ymin,xmax,ymax,coil,along_mm,across_mm,series\n"
    text += "lone.png,dent,0.9,1,1,9,9,,,,\n"
    for frame, name, x, top, bottom in predicted_boxes():
        along = frame * 1000 + top + bottom
        text += f"c_{frame + 40}.png,{name},0.5,{x - 5},{top},{x + 5},{bottom},c,{along},{x},\n"
    result = periods(text, "--json")
    assert [one["cause"] for one in listed(result)] == ["roll", "camera", "long_defect"]
    assert "left out: 1." in result.stderr and "--frame-length" not in result.stderr


def test_the_folder_of_predict_gives_every_box(tmp_path):
    def run():
        return CliRunner().invoke(app, ["periods", str(tmp_path), "--json"], catch_exceptions=False)

    assert run().exit_code == 2
    coil = {"mm_per_pixel": [2, 1], "frame_size": [500, 999], "images": {f"{n}.png": n for n in range(16)}}
    boxes = [
        {
            "image_id": f"{frame}.png",
            "category_id": name,
            "bbox": [x - 5, top, 10, bottom - top],
            "score": 0.01,
        }
        for frame, name, x, top, bottom in predicted_boxes()
    ]
    (tmp_path / "summary.json").write_text(json.dumps({"coils": {"c": coil}}))
    (tmp_path / "predictions.json").write_text(json.dumps(boxes))
    assert [(one["class"], one["cause"], round(one["period_mm"], -1)) for one in listed(run())] == [
        ("dent", "roll", 1370),
        ("dent", "camera", 1000),
        ("scratch", "long_defect", 1000),
    ]
