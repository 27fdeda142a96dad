import json

import numpy as np
import PIL.Image
from typer.testing import CliRunner

from bench.cli import app
from tests.support import layouts


def check(*arguments):
    return CliRunner().invoke(app, ["data", "check", *map(str, arguments)])


def test_json_has_the_counts_and_the_sheet_has_the_boxes(pictures, root, tmp_path):
    layouts.roboflow_yolo(root, pictures)
    result = check(root, "--json")
    summary = json.loads(result.stdout)
    assert (result.exit_code, summary["images"], summary["boxes"], summary["problems"]) == (0, 15, 22, [])
    assert summary["classes"] == {"inclusion": 5, "roll_mark": 5, "scratch": 12}
    assert summary["splits"] == {"train": 9, "val": 3, "test": 3}
    first_tile = np.array(PIL.Image.open(summary["contact_sheet"]))[36:236, 8:208]
    assert (first_tile == (0xE6, 0x9F, 0)).all(axis=2).sum() > 200
    assert not (tmp_path / "splits").exists()


def test_an_error_is_listed_and_exits_2(pictures, root):
    layouts.labelimg_voc(root, pictures)
    pictures[0].path.write_text("not an image")
    result = check(root)
    assert result.exit_code == 2
    assert "14 images" in result.stdout and "strip_000.png: not a JPEG" in result.stdout


def test_the_sheet_is_never_written_into_the_data(pictures, root):
    layouts.labelimg_voc(root, pictures)
    assert check(root, "--sheet", root / "sheet.png").exit_code == 2
    assert not (root / "sheet.png").exists()


def test_the_sheet_replaces_only_an_earlier_sheet(pictures, root, tmp_path):
    layouts.labelimg_voc(root, pictures)
    photograph = pictures[0].path.read_bytes()
    assert check(root, "--sheet", pictures[0].path).exit_code == 2
    assert pictures[0].path.read_bytes() == photograph
    assert [check(root, "--sheet", tmp_path / "sheet.png").exit_code for _ in range(2)] == [0, 0]
