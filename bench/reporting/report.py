"""From a results folder to the document that every format renders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bench.core.errors import BadInput
from bench.core.escaping import one_line
from bench.leaderboard.boards import build_leaderboard
from bench.leaderboard.filters import having
from bench.leaderboard.rows import grouped, recipe_key
from bench.leaderboard.wording import counted
from bench.records.reference import IN_A_CLONE, REFERENCE_RUNS, RESULTS, located, read_results
from bench.records.sharing import shareable
from bench.records.store import Damaged, Run
from bench.reporting import NO_BUDGET, Budget
from bench.reporting.board_view import BoardView, build_views
from bench.reporting.content import advice
from bench.reporting.content.ablations import ablation_tables
from bench.reporting.content.claims import JudgedClaim, claims_tables
from bench.reporting.content.claims_across import claims_across, verdicts_table
from bench.reporting.content.overall import OverallView, overall_views
from bench.reporting.content.runs import failures_table, runs_table
from bench.reporting.document import Document, Section
from bench.reporting.tables import Table

TITLE = "Steel surface-defect leaderboard"
OVERALL = "The closed division, on all real data sets together."
CLAIMS = "Each claimed gain, beside the gain measured between the same two models here."


@dataclass(frozen=True, eq=False)
class Report:
    views: Sequence[BoardView]
    unreadable: list[Damaged]
    results: Path

    @property
    def damaged(self) -> list[Damaged]:
        """With what the views have met so far."""
        return [*self.unreadable, *(one for view in self.views for one in view.damaged)]

    @cached_property
    def overall(self) -> list[OverallView]:
        return overall_views(self.views)

    @cached_property
    def claims_across(self) -> list[JudgedClaim]:
        return list(claims_across(self.views))

    @cached_property
    def verdicts(self) -> list[Table]:
        """The table that gives each of the papers' claims one verdict, if any claim was tested."""
        table = verdicts_table(self.views, self.claims_across)
        return [table] if table.body else []

    @property
    def overall_document(self) -> Document:
        """What `--overall` shows."""
        across = self.claims_across
        return self._document(
            [
                Section("overall", "Overall ranking", OVERALL, [view.table for view in self.overall]),
                Section(
                    "claims", "The papers' claims", CLAIMS, [verdicts_table([], across)] if across else []
                ),
            ]
        )

    @cached_property
    def document(self) -> Document:
        scored = [view for view in self.views if view.entries]
        sections = [
            Section(
                "overall",
                "Overall ranking",
                OVERALL,
                [view.table for view in self.overall if len(view.views) > 1],
            ),
            Section(
                "leaderboards",
                "Leaderboards",
                "One data set and profile to a table. Bold is best; the ranks say which leads are real.",
                [table for view in self.views for table in leaderboard_tables(view, True)],
            ),
            Section(
                "ablations",
                "Ablations",
                "Each model beside its variations. Choose on validation, and report the test score.",
                [table for view in scored for table in ablation_tables(view)],
            ),
            Section(
                "claims",
                "The papers' claims",
                CLAIMS,
                [*self.verdicts, *claims_tables(scored)],
            ),
            *task_sections(scored),
            Section(
                "runs",
                "Cost and commands",
                "What each row cost, and the command that repeats it.",
                [runs_table(view) for view in scored],
            ),
            Section(
                "recommendation",
                "Recommendation",
                advice.RULE,
                statements=list(map(advice.recommendation, advice.advised(scored))),
            ),
        ]
        return self._document(sections)

    def is_own(self, table: Table) -> bool:
        """Whether it is of a board that has a run of the user's, and is not about the reference alone."""
        own = (view for view in self.views if view.has_own_runs)
        return not table.reference and any(view.scope.items() <= table.scope.items() for view in own)

    def _document(self, sections: Sequence[Section]) -> Document:
        filled = [section for section in sections if section.tables or section.statements]
        return Document(TITLE, self.summary, filled, self.damage_lines)

    @property
    def damage_lines(self) -> list[str]:
        return [describe(one).replace(str(one.folder), self.place(one.folder)) for one in self.damaged]

    def place(self, folder: Path) -> str:
        """A folder below `results`: from the working directory or, if it is not in there, from `results`."""
        if folder.is_relative_to(REFERENCE_RUNS):
            folder = IN_A_CLONE / folder.relative_to(REFERENCE_RUNS)
        elif folder.is_absolute():
            folder = folder.relative_to(Path.cwd() if folder.is_relative_to(Path.cwd()) else self.results)
        return str(folder)

    @property
    def summary(self) -> str:
        rows = [row for view in self.views for row in view.board.rows]
        runs = [run for row in rows for run in row.runs]
        reference = sum(run.reference for run in runs)
        failed = sum(run.record.status != "ok" for run in runs)
        parts = [f"{counted(len(runs), 'run')} on {counted(len(self.views), 'board')}"]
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


def task_sections(views: Sequence[BoardView]) -> Iterator[Section]:
    """Those that the boards' tasks add, joined by key."""
    parts = [(view, section) for view in views for section in view.sections()]
    for alike in grouped(parts, lambda part: part[1].key):
        tables = [
            replace(table.unranked(), folded=True) if view.smoke else table
            for view, section in alike
            for table in section.tables
        ]
        statements = [statement for _, section in alike for statement in section.statements]
        yield replace(
            alike[0][1], tables=sorted(tables, key=lambda table: table.folded), statements=statements
        )


def leaderboard_tables(view: BoardView, with_published: bool) -> list[Table]:
    scored = view.tables(with_published) if view.entries else []
    if view.smoke:
        scored = [table.unranked() for table in scored]
    return [*scored, *([failures_table(view)] if view.failed else [])]


def describe(damaged: Damaged) -> str:
    named = str(damaged.folder) in damaged.reason
    return one_line(f"Left out: {damaged.reason if named else f'{damaged.folder}: {damaged.reason}'}")


def _unpooled(runs: Sequence[Run]) -> list[Damaged]:
    """One for each seed whose folds were interrupted."""

    def row_and_seed(run: Run) -> tuple[object, ...]:
        return *recipe_key(run), run.record.seed

    return [
        Damaged(alike[0].folder, f"it is one of {alike[0].record.folds} folds, and the rest are unfinished.")
        for alike in grouped((run for run in runs if run.record.folds), row_and_seed)
        if all(run.record.fold for run in alike)
    ]


def load_report(
    results: Path | None,
    suite: str | None = None,
    profile: str | None = None,
    budget: Budget = NO_BUDGET,
    image_names: bool = False,
    reference: bool | None = None,
) -> Report:
    """Of every run, or those of one suite or profile. `results` and `reference` are as in `read_results`."""

    def answers(runs: Sequence[Run]) -> bool:
        return any(
            suite in (None, run.record.suite) and profile in (None, run.record.profile) for run in runs
        )

    found, damaged = read_results(results, reference, answers)
    results = located(results or RESULTS)
    damaged += _unpooled(found)
    found = [run for run in found if run.record.fold is None]
    runs = all_runs = [replace(run, record=shareable(run.record, image_names)) for run in found]
    for key, wanted in (("suite", suite), ("profile", profile)):
        if runs and wanted is not None:
            runs = having(runs, key, [wanted], f"Not among the runs in {results}.")
    boards, unreadable = build_leaderboard(runs)
    report = Report(build_views(boards, budget, all_runs), [*damaged, *unreadable], results)
    if not report.views:
        advised = [f"{results} holds no readable run. Make one with `bench run`."]
        raise BadInput("\n".join([*advised, *map(describe, report.damaged)]))
    return report
