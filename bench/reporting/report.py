"""From a results folder to the document that every format renders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bench.core.errors import BadInput
from bench.core.escaping import one_line
from bench.leaderboard.boards import build_leaderboard
from bench.leaderboard.filters import having
from bench.leaderboard.wording import counted
from bench.records.store import Damaged, Run, read_runs
from bench.reporting.board_view import Entry, Standing, build_standings
from bench.reporting.content import advice
from bench.reporting.content.claims import claims_tables
from bench.reporting.content.detection import detection_tables
from bench.reporting.content.mill import Figures, mill_figures, mill_tables
from bench.reporting.content.runs import failures_table, runs_table
from bench.reporting.content.sequence import sequence_tables
from bench.reporting.defaults import FALSE_ALARMS_PER_IMAGE
from bench.reporting.document import Document, Section
from bench.reporting.tables import Table

TITLE = "Steel surface-defect leaderboard"


@dataclass(frozen=True, eq=False)
class Report:
    standings: Sequence[Standing]
    damaged: list[Damaged]
    mill: dict[Entry, Figures] = field(default_factory=dict)
    budget: float = FALSE_ALARMS_PER_IMAGE

    @cached_property
    def document(self) -> Document:
        scored = [standing for standing in self.standings if standing.entries]
        sections = [
            Section(
                "leaderboards",
                "Leaderboards",
                "One data set and profile to a table. Bold is best; the ranks say which leads are real.",
                [table for standing in self.standings for table in leaderboard_tables(standing, True)],
            ),
            Section(
                "claims",
                "The papers' claims",
                "Each claimed gain, beside the gain measured between the same two models here.",
                claims_tables(scored),
            ),
            Section(
                "mill",
                "For a mill",
                "What each detector finds when false alarms are rationed, and how fast a line it can watch.",
                self._mill_tables(scored),
            ),
            Section(
                "runs",
                "Cost and commands",
                "What each row cost, and the command that repeats it.",
                [runs_table(standing) for standing in scored],
            ),
            Section(
                "recommendation",
                "Recommendation",
                advice.RULE,
                statements=advice.recommendations(scored, self.mill, self.budget),
            ),
        ]
        filled = [section for section in sections if section.tables or section.statements]
        return Document(TITLE, self._summary(), filled, [describe(damaged) for damaged in self.damaged])

    def _mill_tables(self, standings: Sequence[Standing]) -> list[Table]:
        tables = [
            replace(table.unranked(), folded=True) if standing.smoke else table
            for standing in standings
            for table in mill_tables(standing, self.mill, self.budget)
        ]
        return sorted(tables, key=lambda table: table.folded)

    def _summary(self) -> str:
        rows = [row for standing in self.standings for row in standing.board.rows]
        runs = [run for row in rows for run in row.runs]
        reference = sum(run.reference for run in runs)
        failed = sum(run.record.status != "ok" for run in runs)
        parts = [f"{counted(len(runs), 'run')} on {counted(len(self.standings), 'board')}"]
        if 0 < reference < len(runs):
            parts.append(
                f"{reference:,} from the project's reference, and {len(runs) - reference:,} your own"
            )
        elif reference:
            parts.append("all from the project's reference")
        if failed:
            parts.append(f"{failed:,} failed")
        newest = max(run.record.created.date() for run in runs)
        return f"{'; '.join(parts)}. The newest is from {newest}."


def leaderboard_tables(standing: Standing, with_published: bool) -> list[Table]:
    build = detection_tables if standing.detects else sequence_tables
    scored = build(standing, with_published) if standing.entries else []
    if standing.smoke:
        scored = [table.unranked() for table in scored]
    return [*scored, *([failures_table(standing)] if standing.failed else [])]


def describe(damaged: Damaged) -> str:
    named = str(damaged.folder) in damaged.reason
    return one_line(f"Left out: {damaged.reason if named else f'{damaged.folder}: {damaged.reason}'}")


def build_report(
    runs: Iterable[Run], damaged: Iterable[Damaged] = (), budget: float = FALSE_ALARMS_PER_IMAGE
) -> Report:
    boards, unreadable = build_leaderboard(runs)
    report = Report(build_standings(boards), [*damaged, *unreadable], budget=budget)
    for standing in report.standings:
        if standing.detects:
            figures, unreadable = mill_figures(standing, budget)
            report.mill.update(figures)
            report.damaged.extend(unreadable)
    return report


def load_report(
    results: Path,
    suite: str | None = None,
    profile: str | None = None,
    budget: float = FALSE_ALARMS_PER_IMAGE,
) -> Report:
    """Of every run below `results`, or those of one suite or profile."""
    if not results.is_dir():
        raise BadInput(
            f"There is no results folder at {results}. Give one with --results, or use `bench run`. "
            "The reference runs are in results/reference of a clone."
        )
    runs, damaged = read_runs(results)
    for key, wanted in (("suite", suite), ("profile", profile)):
        if runs and wanted is not None:
            runs = having(runs, key, [wanted], f"Not among the runs in {results}.")
    report = build_report(runs, damaged, budget)
    if not report.standings:
        advised = [f"{results} holds no readable run. Make one with `bench run`."]
        raise BadInput("\n".join([*advised, *map(describe, report.damaged)]))
    return report
