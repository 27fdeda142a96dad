"""Tabulates a search of the learning rates: `python -m tests.adapters.rate_search RESULTS`.

RESULTS holds the runs of `bench run --suite neu_det --models all --grid learning_rate=...`.
Only their validation scores are read.
"""

import sys
from pathlib import Path

import pandas as pd

from bench.core.folders import PACKAGE
from bench.records.schema import VALIDATION
from bench.records.store import read_runs

TABLE = PACKAGE.parent / "results" / "reference" / "learning_rates.csv"


def tabulate(results):
    """A row for each model and a column for each rate. A rate at which training diverged has no score."""
    scores = [
        (record.model, record.settings["learning_rate"], record.evaluations[VALIDATION].metrics["map50"])
        for record in (run.record for run in read_runs(results)[0])
        if (record.dataset.name, record.profile, record.seed) == ("neu_det", "quick", 0)
        and (record.status, record.division) == ("ok", "closed")
    ]
    return pd.DataFrame(scores, columns=["model", "rate", "map50"]).pivot_table("map50", "model", "rate")


if __name__ == "__main__":
    tabulate(Path(sys.argv[1])).to_csv(TABLE, float_format="%.4g")
