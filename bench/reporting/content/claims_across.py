"""The papers' claims on all real data sets together, and the one verdict that each claim gets."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from bench.leaderboard.across import FEWEST_DATASETS, mean_gain
from bench.leaderboard.overall import Heat, contest, counts_overall, one_for_each_dataset
from bench.leaderboard.rows import grouped
from bench.leaderboard.wording import counted, listed
from bench.reporting.board_view import BoardView
from bench.reporting.content.claims import COLUMNS, NOTES, JudgedClaim, claim_line, findings
from bench.reporting.papers import Claim, Paper, papers
from bench.reporting.tables import Block, Cell, Column, Note, Table

DATA = Column("data", "On")
METHOD = Note(
    "Across data sets.",
    "The measured gain is the mean over the real data sets, with a paired t interval. Each data set has its "
    "own test set and training, so the interval holds both kinds of noise. The claimed gain is the mean of "
    f"the paper's tables. With fewer than {FEWEST_DATASETS} real data sets, a claim is judged on one board.",
)


def claims_across(views: Sequence[BoardView]) -> Iterator[JudgedClaim]:
    """For each claim and profile that enough real data sets test, the largest profile first."""
    entries = {entry.row: entry for view in views for entry in view.entries}
    for paper in papers():
        for claim in paper.claims:
            heats = [heat for view in views if counts_overall(view.board) for heat in _pairs(view, claim)]
            for alike in grouped(heats, contest):
                pairs = [(heat[claim.model], heat[claim.baseline]) for heat in one_for_each_dataset(alike)]
                claimed = _claimed(paper, claim, pairs[0][0].record.variant)
                if len(pairs) >= FEWEST_DATASETS and claimed is not None:
                    measured = mean_gain([model.compare(baseline) for model, baseline in pairs])
                    names = tuple(model.record.dataset.name for model, _ in pairs)
                    yield JudgedClaim(
                        claim, claimed, entries[pairs[0][0]], entries[pairs[0][1]], measured, names
                    )


def _pairs(view: BoardView, claim: Claim) -> Iterator[Heat]:
    """For each variant the reference's pair, or else the user's own."""
    models = claim.model, claim.baseline
    for variant in dict.fromkeys(race.variant for race in view.races):
        if pair := view.board.pair(models, variant, True) or view.board.pair(models, variant, False):
            yield dict(zip(models, pair, strict=True))


def _claimed(paper: Paper, claim: Claim, variant: str) -> float | None:
    scores = [
        (table.score(claim.model, variant), table.score(claim.baseline, variant)) for table in paper.tables
    ]
    gains = [high - low for high, low in scores if high and low]
    return round(fmean(gains), 6) if gains else None


def verdicts_table(views: Sequence[BoardView], across: Sequence[JudgedClaim]) -> Table:
    """A line for each claim, from the widest evidence: real data sets together, one of them, or simulated."""
    boards = [finding for view in views for finding in findings(view)]

    def weight(finding: JudgedClaim) -> tuple[float, ...]:
        real = not finding.model.record.dataset.simulated
        return len(finding.datasets), real, finding.measured.verdict is not None

    def data(finding: JudgedClaim) -> Cell:
        record = finding.model.record
        if finding.datasets:
            where = counted(len(finding.datasets), "real data set")
        else:
            where = f"{record.dataset.name} (simulated)" if record.dataset.simulated else record.dataset.name
        text = ", ".join(filter(None, (where, record.variant, record.profile)))
        return Cell(text=text, key="; ".join(finding.datasets))

    blocks = []
    for paper in sorted(papers(), key=lambda paper: not any(one.claim in paper.claims for one in across)):
        tested = ([one for one in (*across, *boards) if one.claim is claim] for claim in paper.claims)
        chosen = [max(found, key=weight) for found in tested if found]
        lines = [{**claim_line(finding), DATA.key: data(finding)} for finding in chosen]
        blocks.append(Block(lines, paper.cite, scope={"paper": paper.cite}))
    names = list(dict.fromkeys(name for finding in across for name in finding.datasets))
    notes = [NOTES[0], Note.of(*METHOD, f"The data sets are {listed(names)}." if names else ""), *NOTES[1:]]
    return Table(
        "verdicts", "The verdict on each claim", [*COLUMNS[:5], DATA, *COLUMNS[5:]], blocks, notes=notes
    )
