"""The papers' claims, each beside the gain that was measured."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.leaderboard.rows import grouped
from bench.leaderboard.statistics import Comparison
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.papers import Claim, paper_title
from bench.reporting.tables import PERCENT, POINTS, Block, Cell, Column, Line, Note, Table, Tone

VERDICTS: dict[str | None, tuple[str, Tone]] = {
    "better": ("supported", "good"),
    "worse": ("contradicted", "bad"),
    "tie": ("undecided", "unsure"),
    None: ("no verdict", "unsure"),
}
GAIN, NOT_REACHED = "Gain (points)", "not reached"
COLUMNS = (
    Column("comparison", "Comparison"),
    Column("verdict", "Verdict"),
    Column("measured", "Measured", POINTS, group=GAIN, drawn=True),
    Column("claimed", "Claimed", POINTS, group=GAIN),
    Column("claimed_size", "Claimed size"),
    Column("detectable", "Detectable (points)", PERCENT, minor=True),
    Column("claim", "Claim", minor=True),
)
NOTES = (
    Note(
        "Verdicts.",
        "Supported: the paired 95% interval lies above zero. Contradicted: below. Undecided: it holds zero. "
        "Each interval stands alone, with no allowance for the number of claims.",
    ),
    Note(
        "Sizes.",
        "The claimed gain is not reached if it lies above the interval, and exceeded if below. "
        "A true gain of the detectable size would get a verdict four times in five.",
    ),
    Note(
        "Limits.",
        "A verdict holds for that data and profile, not for the paper's own data or budget. "
        "Only rows of the closed division test a claim. A row of one seed takes its training noise from "
        "the board's repeated seeds. Without any, the interval covers the test set only: no verdict. "
        "Each run is scored in the precision that it is timed in, and int8 can move a score by a point.",
    ),
)


class JudgedClaim(NamedTuple):
    claim: Claim
    claimed: float
    model: RowView
    baseline: RowView
    measured: Comparison
    datasets: tuple[str, ...] = ()
    """Those that it is the mean over, if there are several. The two rows are then the first one's."""

    @property
    def verdict(self) -> str:
        return VERDICTS[self.measured.verdict][0]


def findings(view: BoardView) -> Iterator[JudgedClaim]:
    if view.smoke or not view.paper:
        return
    paper, table = view.paper
    entries = {entry.row: entry for entry in view.entries}
    for reference in (True, False):
        for variant in dict.fromkeys(row.variant for row in table.rows):
            for claim in paper.claims:
                models = (claim.model, claim.baseline)
                pair = view.board.pair(models, variant, reference)
                high, low = (table.score(model, variant) for model in models)
                if pair and high and low:
                    better, base = pair
                    measured = better.compare(base, view.focus)
                    yield JudgedClaim(claim, round(high - low, 6), entries[better], entries[base], measured)


def claims_tables(views: Sequence[BoardView]) -> list[Table]:
    """One for each paper."""
    blocks: dict[str, list[Block]] = {}
    for view in views:
        for alike in grouped(findings(view), lambda finding: finding.model.record.variant):
            assert view.paper
            variant = alike[0].model.record.variant
            title = f"{view.title}: {view.measure}{f', {variant} samples' if variant else ''}"
            block = Block(list(map(claim_line, alike)), title, scope=view.scope | {"variant": variant})
            blocks.setdefault(view.paper[0].cite, []).append(block)
    return [Table("claims", f"Claims of {cite}", COLUMNS, own, notes=NOTES) for cite, own in blocks.items()]


def claim_line(finding: JudgedClaim) -> Line:
    claim, claimed, model, baseline, measured, datasets = finding
    verdict, tone = VERDICTS[measured.verdict]
    caveats: tuple[str, ...]
    if measured.low is None or measured.high is None:
        size, caveats = "", ("too few groups",)
    elif measured.verdict is None:
        size, caveats = "", ("test set only",)
    else:
        size = (
            NOT_REACHED if claimed > measured.high else "exceeded" if claimed < measured.low else "possible"
        )
        caveats = ("one seed",) if 1 in (len(model.row.runs), len(baseline.row.runs)) and not datasets else ()
    return {
        "claim": Cell(text=claim.statement),
        "comparison": Cell(
            text=f"{paper_title(claim.model)} over {paper_title(claim.baseline)}",
            tags=tuple(dict.fromkeys(model.tags + baseline.tags)),
        ),
        "claimed": Cell(claimed),
        "measured": Cell(measured.delta, measured.low, measured.high),
        "verdict": Cell(text=verdict, tone=tone, tags=caveats),
        "claimed_size": Cell(text=size),
        "detectable": Cell(measured.smallest_difference),
    }
