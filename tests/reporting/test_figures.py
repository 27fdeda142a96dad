import base64
import io
import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from bench.cards.suites import suite_card
from bench.core import forking
from bench.datasets.loading import load_detection_data
from bench.datasets.strips.loading import load_strip_data
from bench.leaderboard import rows
from bench.records.publishing import publish
from bench.records.scored_data import DataFinder, remember_place
from bench.reporting import page
from bench.reporting.figures.figure import NO_PICTURES
from bench.reporting.figures.losses import summed
from bench.reporting.figures.palette import Palette
from bench.reporting.page import diagnostics
from bench.reporting.report import load_report
from bench.tasks.detection.protocol import detection_protocol, summarise_data
from bench.tasks.sequence.verdict_table import StripTable
from tests.support.made_up_runs import classifier_run, detector_run


def drawn(results):
    (view,) = load_report(results).views
    board = diagnostics(view, Palette([view]), DataFinder())
    return board.notes, {figure.title: figure for figure in board.figures}


def write_wide_frames(folder, brightness=250):
    """Dark frames, each with one bright 20-pixel square."""
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    images, boxes = [], []
    for number in range(40):
        pixels = rng.integers(0, 60, (300, 700), np.uint8)
        x, y = int(rng.integers(680)), int(rng.integers(280))
        pixels[y : y + 20, x : x + 20] = brightness
        PIL.Image.fromarray(pixels).save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": 700, "height": 300})
        boxes.append({"id": number, "image_id": number, "category_id": 1, "bbox": [x, y, 20, 20.01]})
    labels = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "spot"}]}
    (folder / "labels.json").write_text(json.dumps(labels))


@pytest.fixture
def results(tmp_path):
    write_wide_frames(tmp_path / "frames")
    suite, source = suite_card("custom"), str(tmp_path / "frames")
    data = load_detection_data(suite, source, "quick")
    remember_place(data.content, source)
    shared = {"dataset": summarise_data(data, source), "protocol": detection_protocol(data, suite)}
    for model, skill in (("good", 0.6), ("poor", 0.3)):
        detector_run(tmp_path / "results", model, skill, data.test, data.val, suite="custom", **shared)
    return tmp_path / "results"


def test_each_model_is_shown_on_the_same_crop_and_boxes_land_on_the_defect(results):
    _, figures = drawn(results)
    assert {"Precision and recall", "Errors by type", "Recall by defect size", "Confusion matrices"} < set(
        figures
    )
    ((bare, *seen),) = figures["The same defects, as each model saw them"].items
    assert len(seen) == 2 and all(crop.window == bare.window for crop in seen)
    picture = np.array(PIL.Image.open(io.BytesIO(base64.b64decode(bare.window.uri.split(",")[1]))))
    (truth,) = (box for kind, box in seen[0].boxes if kind == "truth subject")
    x, y = int(truth[0] - bare.window.x), int(truth[1] - bare.window.y)
    assert picture[y : y + 20, x : x + 20].min() > 200 and picture.mean() < 60
    for crop in seen:
        assert (crop.caption == "found") == any(kind == "hit" for kind, _ in crop.boxes)


@pytest.mark.parametrize("fate", [shutil.rmtree, lambda folder: write_wide_frames(folder, brightness=200)])
def test_data_that_is_gone_or_changed_gives_no_pictures_and_says_so(results, fate):
    fate(results.parent / "frames")
    notes, figures = drawn(results)
    assert NO_PICTURES in notes
    assert not {figure.layout for figure in figures.values()} & {"gallery", "crops"}


def test_the_users_steel_and_its_names_are_in_the_page_only_on_request(results, report):
    for options, shown in (([], False), (["--images"], True), (["--no-images"], False)):
        report(results, "--html", *options)
        html = (results / "report.html").read_text("utf-8")
        assert ("data:image" in html, ".png" in html) == (shown, shown)
        assert str(results.parent) not in html


def test_a_path_in_a_record_is_followed_only_once_the_user_names_it(results, report, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "another machine"))
    for options, shown in (([], False), (["--data", tmp_path / "frames"], True)):
        report(results, "--html", "--images", *options)
        assert ("data:image" in (results / "report.html").read_text("utf-8")) == shown


def test_strips_show_real_mistakes_and_the_models_own_attention(tmp_path):
    run = classifier_run(tmp_path, "attention", 0.7, load_strip_data(None, "smoke"), profile="smoke")
    _, figures = drawn(tmp_path)
    samples, mistakes, attention = (figure.items for figure in figures.values() if figure.layout == "strips")
    assert len(samples) == 6 and all(strip.uri for strip in samples)
    assert all(
        ("positive, called negative" in s.caption) != ("negative, called positive" in s.caption)
        for s in mistakes
    )
    table = StripTable.load(run.table())
    assert attention[0].weights == table.attention[table.labels][0].tolist()


def test_boards_past_the_limit_keep_their_tables_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_BOARDS_DRAWN", 1)
    for suite in ("first", "second"):
        detector_run(tmp_path, "fpn", 0.5, suite=suite, classes=("dent",))
    html = page.render_page(load_report(tmp_path))
    assert html.count('data-kind="leaderboard"') == 2 and html.count("<h4>Precision and recall") == 1
    assert html.count("Only the first 1 boards") == 1


def test_a_heads_losses_are_added_and_long_histories_averaged():
    steps = np.arange(6000.0)
    x, y = summed({"step": steps, "roi_cls": steps, "roi_box": 2 * steps}, ("roi_cls", "roi_box"))
    assert len(x) == 60 and y == pytest.approx(3 * x)
    assert summed({"step": steps, "total": steps}, ("roi_cls", "roi_box")) is None


def test_a_published_run_and_its_original_miss_the_same_defects(results):
    publish(results, results / "reference", images=True)
    gallery = drawn(results)[1]["The same defects, as each model saw them"]
    ((_, *seen),) = gallery.items
    captions = {name: crop.caption for name, crop in zip(gallery.headings[1:], seen, strict=True)}
    assert "missed" in captions.values()
    assert all(captions[name] == captions[f"{name} (own run)"] for name in ("GOOD", "POOR"))


def test_strips_that_are_drawn_on_demand_are_those_that_were_scored():
    data = load_strip_data(None, "smoke")
    for name, strips in replace(data, lazy=True).tests().items():
        assert np.array_equal(strips[3], data.tests()[name][3])


@pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_two_cores_make_the_same_page_and_name_the_same_damage(results, monkeypatch):
    next(results.rglob("matches_val.npz")).unlink()
    alone = page.render_page(load_report(results), DataFinder())
    monkeypatch.setattr(forking, "spare_cores", lambda: 2)
    for module in rows, page:
        monkeypatch.setattr(module, "MANY_RUNS", 0)
    assert "matches_val.npz" in alone and page.render_page(load_report(results), DataFinder()) == alone
