"""The report as `bench report --json` gives it: a plain object for each row."""

from typing import Any

from bench.leaderboard.rows import distinct
from bench.leaderboard.statistics import SeedNoise
from bench.leaderboard.wording import cause
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content.ablations import chosen, families
from bench.reporting.content.claims import JudgedClaim, findings
from bench.reporting.content.runs import command, costs
from bench.reporting.report import Report


def report_rows(report: Report) -> list[dict[str, Any]]:
    """Scores are fractions, averaged over seeds. What a row lacks is None."""
    rows = []
    for view in report.views:
        found, picked = list(findings(view)), {e: chosen(one) for one in families(view) for e in one}
        for entry in (*view.entries, *view.failed):
            row = _identity(entry) | _scores(view, entry) | costs(entry, entry.hardware) | _conditions(entry)
            row["runs"] = [report.place(run.folder) for run in entry.row.runs]
            row["chosen"] = picked[entry] is entry if entry in picked else None
            row["published"] = _published(view, entry)
            row["claims"] = [_claim(finding) for finding in found if finding.model is entry]
            rows.append(row | {"mill": None} | view.json_fields(entry))
        rows += view.extra_json_rows()
    return rows


def overall_rows(report: Report) -> list[dict[str, Any]]:
    """A row for each model of each overall ranking, with the claims that were made for it."""
    rows = [row for view in report.overall for row in view.json_rows()]
    for row in rows:
        row["claims"] = [
            _claim(finding) | {"datasets": list(finding.datasets)}
            for finding in report.claims_across
            if (finding.claim.model, finding.model.record.profile) == (row["model"], row["profile"])
        ]
    return rows


def _identity(entry: RowView) -> dict[str, Any]:
    record = entry.record
    return {
        "suite": record.suite,
        "dataset": record.dataset.name,
        "profile": record.profile,
        "model": record.model,
        "status": record.status,
        "seeds": entry.row.seeds,
        "folds": record.folds or None,
        "title": entry.name,
        "variant": record.variant or None,
        "simulated": record.dataset.simulated,
        "reference": entry.row.reference,
        "imported": record.imported,
        "trained_here": record.trained_here,
        "overrides": record.overrides,
        "division": record.division,
        "departures": record.departures,
        "screening": record.screening and record.screening.model_dump(),
        "protocol": record.protocol.hash,
        "cause": None if entry.row.ok else cause(record),
    }


def _scores(view: BoardView, entry: RowView) -> dict[str, Any]:
    row = entry.row
    value, low, high, _ = row.interval() if row.ok else (None,) * 4
    rank = view.ranking.ranks.get(row)
    scores = {
        row.headline: value,
        "low": low,
        "high": high,
        "training_noise": _training_noise(row.estimate().training) if row.ok else None,
        "fold_scores": [fold.value for fold in row.estimate().folds] or None if row.ok else None,
        "validation": row.validation,
        "rank": rank and rank.best,
        "rank_worst": rank and rank.worst,
        "ranked_on": f"ap50.{view.focus}" if view.focus else row.headline,
    }
    return scores | {key: _mean(entry, key) for key in entry.record.metrics if key not in scores}


def _training_noise(noise: SeedNoise) -> str | None:
    return "borrowed" if noise.borrowed else "own" if noise.known else None


def _mean(entry: RowView, *path: str) -> Any:
    """The records' metrics below a path, with each number averaged over the seeds."""
    value: Any = entry.record.metrics
    for key in path:
        value = value[key]
    if isinstance(value, dict):
        return {key: _mean(entry, *path, key) for key in value}
    if not isinstance(value, int | float):
        return value
    mean = entry.metric(*path)
    return value if mean == value else mean  # Counts that the seeds share stay whole numbers.


def _conditions(entry: RowView) -> dict[str, Any]:
    record, runtimes = entry.record, entry.row.runtimes(entry.hardware)
    return {
        "backbone": record.about.backbone or None,
        "pretrained": record.about.pretrained,
        "pretrained_on": record.about.pretrained_on or None,
        "runtime": distinct(runtime.name for runtime in runtimes) or None,
        "runtime_precision": distinct(runtime.precision for runtime in runtimes) or None,
        "hardware": entry.hardware and entry.hardware.model_dump(),
        "command": command(entry),
    }


def _published(view: BoardView, entry: RowView) -> dict[str, Any] | None:
    if not view.paper:
        return None
    paper, table = view.paper
    row = table.row(entry.record.model, entry.record.variant)
    return {"source": f"{paper.cite}, Table {table.number}", **table.figures(row)} if row else None


def _claim(finding: JudgedClaim) -> dict[str, Any]:
    return {
        "claim": finding.claim.statement,
        "baseline": finding.claim.baseline,
        "claimed": finding.claimed,
        "delta": finding.measured.delta,
        "low": finding.measured.low,
        "high": finding.measured.high,
        "verdict": finding.verdict,
    }
