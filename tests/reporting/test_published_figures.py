"""The manual's tables of scores are those of the reference runs."""

import re
from statistics import fmean

import pytest

from bench.core.folders import PACKAGE
from bench.leaderboard.rows import grouped
from bench.records.store import read_runs

ROOT = PACKAGE.parent
SIMULATED = ("csu_steel", "strip_sim")


@pytest.fixture(scope="module")
def records():
    return [run.record for run in read_runs(ROOT / "results" / "reference")[0]]


def table_after(page, heading):
    """The rows of the table whose first line holds `heading`, as lists of cells."""
    text = (ROOT / page).read_text(encoding="utf-8")
    rows = re.search(rf"^\|.*{re.escape(heading)}.*\n.*\n((?:\|.*\n)+)", text, re.M)[1]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows.splitlines()]


def quick(records, suite, dataset):
    """Those of the fullest board, where the data has had several versions."""
    alike = [
        one for one in records if (one.suite, one.dataset.name, one.profile) == (suite, dataset, "quick")
    ]
    return max(grouped(alike, lambda one: one.protocol.hash), key=len)


def test_the_readme_shows_every_detectors_scores_and_latency(records):
    shown = {re.sub(r"^\[(\w+)\].*", r"\1", row[0]): row[1:] for row in table_after("README.md", "NEU-DET")}

    def mean(title, suite, dataset, figure):
        return fmean(figure(one) for one in quick(records, suite, dataset) if one.about.title == title)

    assert shown == {
        title: [
            f"{100 * mean(title, 'neu_det', 'neu_det_v1', lambda one: one.metrics['map50']):.1f}",
            f"{100 * mean(title, 'deeppcb', 'deeppcb', lambda one: one.metrics['map50']):.1f}",
            f"{100 * mean(title, *SIMULATED, lambda one: one.metrics['ap50']['roll_mark']):.1f}",
            f"{mean(title, *SIMULATED, lambda one: one.latency_ms.p50):.0f}",
        ]
        for title in {one.about.title for one in quick(records, "neu_det", "neu_det_v1")}
    }


def test_the_periodic_page_shows_every_classifiers_accuracies(records):
    shown = {row[0].strip("`"): row[1:] for row in table_after("docs/periodic.md", "X-SDD: `paper`")}

    def accuracy(model, dataset, variant, test):
        runs = [
            one for one in quick(records, "periodic", dataset) if (one.model, one.variant) == (model, variant)
        ]
        return f"{100 * fmean(one.metrics['tests'][test]['accuracy'] for one in runs):.1f}"

    columns = [("amplified", "paper"), ("amplified", "strong_scale"), ("aperiodic", "aperiodic")]
    assert shown == {
        model: [accuracy(model, dataset, *column) for dataset in ("strip_sim", "x_sdd") for column in columns]
        for model in {one.model for one in records if one.suite == "periodic"}
    }
