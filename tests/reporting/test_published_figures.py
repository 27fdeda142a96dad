"""The manual's tables of scores are those of the reference runs."""

import re
from statistics import fmean

import pytest

from bench.cards.suites import suite_card
from bench.core.folders import PACKAGE
from bench.leaderboard.rows import grouped
from bench.records.store import read_runs
from tests.support.coco_files import bench
from tests.support.guides import DOCS, commands_of

ROOT = PACKAGE.parent
README_SUITES = ("neu_det", "deeppcb", "cr7_det", "bsdata", "magnetic_tile", "csu_steel")


@pytest.fixture(scope="module")
def records():
    return [run.record for run in read_runs(ROOT / "results" / "reference")[0]]


def table_after(page, heading):
    """The rows of the table whose first line holds `heading`, as lists of cells."""
    text = (ROOT / page).read_text(encoding="utf-8")
    rows = re.search(rf"^\|.*{re.escape(heading)}.*\n.*\n((?:\|.*\n)+)", text, re.M)[1]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows.splitlines()]


def as_table(rows):
    return "The table should read:\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def quick(records, suite, dataset):
    """Those of the fullest board, where the data has had several versions."""
    alike = [
        one for one in records if (one.suite, one.dataset.name, one.profile) == (suite, dataset, "quick")
    ]
    return max(grouped(alike, lambda one: one.protocol.hash), key=len)


def test_closed_reference_runs_follow_their_suites_recipe(records):
    """A board takes its recipe from them, so stale ones would make users' untouched runs open."""
    for one in (one for one in records if one.division == "closed"):
        recipe = suite_card(one.suite).settings_for(one.profile)

        assert {key: one.settings[key] for key in recipe} == recipe, one.command


def test_the_readme_shows_every_closed_detectors_score_and_latency(records):
    def cell(runs):
        if not runs:
            return "-"
        (run,) = runs
        score = run.metrics["ap50"][run.focus_class] if run.focus_class else run.metrics["map50"]
        return f"{100 * score:.1f} ({run.latency_ms.p50:.0f}{'†' * (run.runtime.precision != 'int8')})"

    closed = [one for one in records if (one.task, one.division, one.seed) == ("detection", "closed", 0)]
    rows = [
        [runs[0].about.title, *(cell([one for one in runs if one.suite == suite]) for suite in README_SUITES)]
        for runs in grouped(closed, lambda one: one.model)
    ]

    shown = [
        [re.sub(r"^\[(\w+)\].*", r"\1", name), *rest] for name, *rest in table_after("README.md", "NEU-DET")
    ]

    assert {one.suite for one in closed} == set(README_SUITES)
    assert sorted(shown) == sorted(rows), as_table(rows)


def test_the_periodic_page_shows_every_closed_classifiers_accuracies(records):
    def accuracy(runs, variant, test):
        scores = [one.metrics["tests"][test]["accuracy"] for one in runs if one.variant == variant]
        return f"{100 * fmean(scores):.1f}" if scores else "-"

    tiles = {"x_sdd": "X-SDD", "strip_sim": "simulated"}
    columns = [("amplified", "paper"), ("amplified", "strong_scale"), ("aperiodic", "aperiodic")]
    closed = [one for one in records if one.suite == "periodic" and one.division == "closed"]
    rows = sorted(
        [tiles[runs[0].dataset.name], f"`{runs[0].model}`", *(accuracy(runs, *column) for column in columns)]
        for runs in grouped(closed, lambda one: (one.dataset.name, one.model))
    )

    shown = sorted(table_after("docs/periodic.md", "`strong_scale` | `aperiodic`"))

    assert shown == rows, as_table(rows)


def test_the_anomaly_page_shows_patchcores_scores(records):
    def row(run):
        scores = [
            run.evaluations["val"].metrics["auroc"],
            *(run.metrics[key] for key in ("auroc", "recall_at_1", "recall_at_5")),
            run.metrics["auroc_by_class"]["crack"],
        ]
        return [f"`{run.model}`", run.division, *(f"{100 * score:.1f}" for score in scores)]

    rows = sorted(map(row, quick(records, "anomaly", "magnetic_tile")))

    assert sorted(table_after("docs/anomaly.md", "validation AUROC")) == rows, as_table(rows)


def test_the_protocol_page_shows_what_compare_prints():
    (command,) = commands_of("protocol.md")

    printed = bench(*command, "--results", ROOT / "results" / "reference").stdout

    assert "difference" in printed
    assert printed in (DOCS / "protocol.md").read_text(encoding="utf-8"), f"It should show:\n{printed}"
