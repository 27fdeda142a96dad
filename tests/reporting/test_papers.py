from statistics import fmean

import pytest

from bench.cards.suites import suite_card
from bench.reporting.papers import papers, published

TABLES = [table for paper in papers() for table in paper.tables]


@pytest.mark.parametrize("suite", ["neu_det", "deeppcb"])
def test_each_printed_map_is_the_mean_of_its_classes(suite):
    """Which a slip in copying would break."""
    _, table = published(suite)
    for row in table.rows:
        figures = table.figures(row)
        assert fmean(figures[name] for name in table.classes) == pytest.approx(figures["map50"], abs=0.001), (
            row
        )


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.suite)
def test_rows_name_models_and_variants_of_the_suite(table):
    suite = suite_card(table.suite)
    assert {row.model for row in table.rows if row.model} <= set(suite.models)
    assert {row.variant for row in table.rows if row.variant} <= set(suite.variants)


def test_figures_come_in_our_units_and_dashes_stay_empty():
    _, table = published("csu_steel")
    scfpn = {"latency_ms": 91, "recall": 0.901, "precision": 0.776, "ap50": 0.759}
    assert table.figures(table.row("scfpn", "")) == scfpn
    assert table.score("ssd", "") is None
