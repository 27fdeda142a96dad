"""The closing recommendation. Every word of it follows from the rows, by the rule in `choose`."""

from collections.abc import Iterator, Sequence

from bench.leaderboard.ranking import rank
from bench.leaderboard.rows import OPEN, grouped
from bench.leaderboard.wording import bounds, counted, listed, start_name
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content.cells import SCREENED
from bench.reporting.tables import PERCENT, TENTHS, Note

TOLERANCE = 0.02
"""The most score that is traded for speed. On a noisy test set, far weaker rows tie with the leader."""
RULE = (
    "For each data set, at the largest profile that ranks several rows: the fastest row, of either division, "
    f"that no row beats beyond noise and that is within {100 * TOLERANCE:g} points of the best."
)


def level_with_leader(entries: Sequence[RowView]) -> list[RowView]:
    """Of these rows, which come best first, the others that no row beats beyond noise."""
    ranks = rank([entry.row.estimate(entry.part) for entry in entries])
    return [entry for entry, place in zip(entries[1:], ranks[1:], strict=True) if place.best == 1]


def lead(entries: Sequence[RowView]) -> str:
    """A sentence on whether the first of several rows is really the best."""
    level = level_with_leader(entries)
    if any(not entry.row.estimate(entry.part).training.known for entry in level or entries[:1]):
        return "Its lead gets no verdict without repeated seeds."
    if level:
        names = (
            listed([entry.label for entry in level]) if len(level) <= 2 else counted(len(level), "other row")
        )
        return f"Its lead over {names} is within noise."
    if rank([entry.row.estimate(entry.part) for entry in entries])[0].tied:
        return "Its lead is within noise."
    return "It beats every other row beyond noise."


def gist(view: BoardView) -> str:
    """A board in one line: who leads its first race, and whether that lead is real."""
    if not view.ranking.ranks:
        return view.ranking.note
    entries = view.finalists
    leader, race = entries[0], entries[0].row.race
    starts = {other.start for other in view.races if other[:2] == race[:2]}
    field = f"the {race.division} division" + f" ({start_name(race.start)})" * (len(starts) > 1)
    score = f"{view.contest} {PERCENT.show(leader.score.value)}%"
    if len(entries) == 1:
        return f"{leader.label} scores {score}, and has no rival in {field}."
    return f"{leader.label} leads {field}, with {score}. {lead(entries)}"


def choose(view: BoardView) -> RowView:
    leader = view.contenders[0]
    close = [
        entry
        for entry in (leader, *level_with_leader(view.contenders))
        if leader.score.value - entry.score.value <= TOLERANCE and entry.latency is not None
    ]
    alike = [entry for entry in close if entry.machine == close[0].machine]
    return min(alike, key=lambda entry: entry.latency or 0, default=leader)


def advised(views: Sequence[BoardView]) -> list[BoardView]:
    """The boards that get a recommendation."""
    ranked = [view for view in views if view.entries and not view.smoke]
    by_data = grouped(ranked, lambda view: (view.record.suite, view.record.dataset.name))
    largest = [view for boards in by_data for view in _at_largest_profile(boards)]
    # A mill's own question first: the data sets that are about one defect, on whole frames.
    return sorted(largest, key=lambda view: view.focus is None)


def _at_largest_profile(boards: Sequence[BoardView]) -> list[BoardView]:
    """The boards come largest first. One that offers no choice gives way to one that does."""
    first = max(boards, key=lambda view: bool(view.ranking.ranks) and len(view.contenders) > 1)
    return [view for view in boards if view.record.profile == first.record.profile]


def recommendation(view: BoardView) -> Note:
    if not view.ranking.ranks:
        return Note(f"{view.title}: no recommendation.", view.ranking.note)
    if len(view.contenders) == 1:
        only = view.contenders[0]
        return Note(f"{view.title}: no recommendation.", f"Only {only.label} has a score here.")
    choice = choose(view)
    sentences = [*_why(view, choice), *view.advice(choice)]
    if choice.row.estimate(choice.part).training.borrowed:
        sentences.append("It has one seed, so its training noise is taken from the rows with repeated seeds.")
    if OPEN in choice.tags:
        sentences.append(
            "It is in the open division, so its lead may be its training's and not its design's."
        )
    if not choice.record.trained_here:
        sentences.append("It was not trained here: if it has seen the test images, its score is too high.")
    if view.record.dataset.simulated:
        sentences = [f"{choice.label} does best here.", *sentences, "Choose on your own data, with --data."]
        return Note(f"{view.title}: no recommendation from simulated data.", " ".join(sentences))
    return Note(f"{view.title}: use {choice.label}.", " ".join(sentences))


def _why(view: BoardView, choice: RowView) -> Iterator[str]:
    leader, score = view.contenders[0], choice.score
    span = "" if score.low is None else f" ({bounds(score)})"
    speed = "" if choice.latency is None else f", in {_time(choice)} on {choice.machine}"
    yield f"Its {view.contest} is {PERCENT.show(score.value)}%{span}{speed}."
    if choice is not leader:
        gap = PERCENT.show(leader.score.value - score.value)
        slower = f"takes {_time(leader)}" if leader.latency else "was not timed"
        known = all(entry.row.estimate(entry.part).training.known for entry in (leader, choice))
        doubt = "is within noise" if known else "gets no verdict without repeated seeds"
        yield f"{leader.label} leads by {gap} points, which {doubt}, and {slower}."
    else:
        yield f"That is the highest score. {lead(view.contenders)}"


def _time(entry: RowView) -> str:
    how = ", ".join(filter(None, (entry.runtime, SCREENED * bool(entry.record.screening))))
    return f"{TENTHS.show(entry.latency or 0)} ms" + f" ({how})" * bool(how)
