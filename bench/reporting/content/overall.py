"""The ranking across data sets, as a table and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bench.leaderboard.across import FEWEST_DATASETS, TOO_FEW_DATASETS
from bench.leaderboard.overall import Overall, Standing, overall_rankings
from bench.leaderboard.rows import CLOSED, Row
from bench.leaderboard.wording import bounds, counted, listed, points, start_name
from bench.reporting.board_view import CHANGED, OWN_RUN, BoardView, RowView, machine
from bench.reporting.content.cells import MODEL, OTHER_MACHINE, percent
from bench.reporting.tables import PERCENT, TENTHS, WHOLE, Block, Cell, Column, Line, Note, Table

NOTHING_TO_RANK = (
    "There is no overall ranking: it needs two models of the closed division on real data, "
    "at a profile other than smoke."
)
OTHER_RUNTIME, ESTIMATED = "other runtime", "estimated"
METHOD = Note(
    "Method.",
    "Only real data and the closed division count, and each data set counts once. Two models are compared on "
    "the data sets that both ran on. The win rate is the share of such duels won, with every rival weighing "
    "the same, and the mean rank follows from it. The 95% intervals come from a bootstrap over the data "
    f"sets, and need {FEWEST_DATASETS}: they cover the mean over many data sets like these, each with its "
    "own test set and training.",
)


@dataclass(frozen=True, eq=False)
class OverallView:
    overall: Overall
    views: Sequence[BoardView]
    """The board of each data set."""

    @cached_property
    def entries(self) -> dict[Row, RowView]:
        return {entry.row: entry for view in self.views for entry in view.entries}

    @property
    def measure(self) -> str:
        row = self.overall.standings[0].rows[0]
        return row.task.score_name(row.headline)

    @property
    def title(self) -> str:
        record, race = self.overall.record, self.overall.standings[0].rows[0].race
        terms = [f"{record.profile} profile", record.variant, start_name(race.start)]
        return f"Overall, on {counted(len(self.views), 'real data set')} ({', '.join(filter(None, terms))})"

    def entry(self, standing: Standing) -> RowView:
        """The row that gives it its name."""
        return self.entries[standing.rows[0]]

    @cached_property
    def lead(self) -> Note:
        """Who is first, and whether that is beyond noise."""
        first, *others = (one for one in self.overall.standings if one.placed)
        name = self.entry(first).name
        gains = [(self.entry(one).name, self.overall.compare(first.model, one.model)) for one in others]
        if not gains or any(gain is None or gain.verdict is None for _, gain in gains):
            return Note(f"{name} ranks first, but its lead gets no verdict.", TOO_FEW_DATASETS)
        level = [rival for rival, gain in gains if gain and gain.verdict != "better"]
        rival, gain = gains[0]
        assert gain
        margin = f"Against {rival}: {points(gain.delta, '+')} points of {self.measure} ({bounds(gain)})."
        if not level:
            return Note(f"{name} ranks first, and beats every other model beyond noise.", margin)
        names = listed(level) if len(level) <= 2 else counted(len(level), "other model")
        return Note(f"{name} ranks first, but its lead over {names} is within noise.", margin)

    def latency_marks(self, standing: Standing) -> tuple[str, ...]:
        if standing.latency is None:
            return ()
        own = set(standing.rows)
        other = any(
            view.on_other_runtime(one) for view in self.views for one in view.entries if one.row in own
        )
        return (OTHER_MACHINE,) * (not standing.comparable) + (OTHER_RUNTIME,) * other

    @cached_property
    def table(self) -> Table:
        group, standings = f"{self.measure} (%)", self.overall.standings
        columns = [
            MODEL,
            Column("mean_rank", "Mean rank", TENTHS, "low", drawn=True),
            percent("win_rate", "Win rate (%)"),
            Column("latency_ms", "Time (ms)", TENTHS, "low", hint="Geometric mean over the data sets"),
            percent("mean_score", "Mean", group),
            *(
                Column(f"score_{view.record.dataset.name}", view.data, PERCENT, "high", group, minor=True)
                for view in self.views
            ),
            Column("datasets", "Data sets", WHOLE, minor=True),
        ]
        blocks = [
            Block([self._line(one) for one in standings if one.placed]),
            Block(
                [self._line(one) for one in standings if not one.placed], "On too few data sets for a place"
            ),
        ]
        record = self.overall.record
        scope = {"task": record.task, "simulated": False, "profile": record.profile, "division": CLOSED}
        notes = [self.lead, METHOD, Note.of("Means.", *self._means())]
        return Table("overall", self.title, columns, blocks, scope, notes)

    def _line(self, standing: Standing) -> Line:
        entries = [self.entries[row] for row in standing.rows]
        tags = [tag for tag in (OWN_RUN, CHANGED) if any(tag in entry.tags for entry in entries)]
        if has_gaps := len(entries) < len(self.views):
            tags.append(f"{len(entries)} of {len(self.views)} data sets")
        return {
            MODEL.key: Cell(text=entries[0].name, key=standing.model, tags=tuple(tags)),
            "mean_rank": Cell(*standing.wins.mean_rank(len(self.overall.models))),
            "win_rate": Cell(*standing.wins),
            "latency_ms": Cell(
                standing.latency, tags=self.latency_marks(standing), contends=standing.comparable
            ),
            "mean_score": Cell(standing.score, tags=(ESTIMATED,) * has_gaps, contends=not has_gaps),
            **{f"score_{row.record.dataset.name}": Cell(row.estimate().value) for row in standing.rows},
            "datasets": Cell(len(entries)),
        }

    def _means(self) -> Iterator[str]:
        if machines := list(dict.fromkeys(map(machine, filter(None, self.overall.machines)))):
            usual = " or ".join(sorted({view.runtime for view in self.views} - {""}))
            runtime = f", with each data set's usual runtime ({usual}) unless marked" if usual else ""
            yield f"Time is the geometric mean of the medians at batch 1, on {listed(machines)}{runtime}."
        if any(len(one.rows) < len(self.views) for one in self.overall.standings):
            yield "A model that lacks a data set has estimated means, which allow for how hard that one is."

    def json_rows(self) -> Iterator[dict[str, Any]]:
        for one in self.overall.standings:
            rank, best, worst = one.wins.mean_rank(len(self.overall.models))
            record = one.rows[0].record
            yield {
                "model": one.model,
                "title": self.entry(one).name,
                "mean_rank": rank,
                "mean_rank_low": best,
                "mean_rank_high": worst,
                "win_rate": one.wins.value,
                "win_rate_low": one.wins.low,
                "win_rate_high": one.wins.high,
                "datasets": [row.record.dataset.name for row in one.rows],
                "placed": one.placed,
                "metric": one.rows[0].headline,
                "mean_score": one.score,
                "scores": {row.record.dataset.name: row.estimate().value for row in one.rows},
                "latency_ms": one.latency,
                "latency_marks": list(self.latency_marks(one)),
                "task": record.task,
                "profile": record.profile,
                "variant": record.variant or None,
                "division": CLOSED,
                "start": one.rows[0].race.start,
            }


def overall_views(views: Sequence[BoardView]) -> list[OverallView]:
    view_of = {row: view for view in views for row in view.board.rows}
    return [
        OverallView(overall, [view_of[next(iter(heat.values()))] for heat in overall.heats])
        for overall in overall_rankings(view.board for view in views)
    ]
