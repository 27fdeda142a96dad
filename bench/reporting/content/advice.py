"""The closing recommendation. Every word of it follows from the rows, by the rule in `choose`."""

from collections.abc import Iterator, Mapping, Sequence

from bench.leaderboard.rows import grouped
from bench.leaderboard.wording import counted, spoken
from bench.reporting.board_view import Entry, Standing
from bench.reporting.content.mill import Figures, allowance
from bench.reporting.content.sequence import aim, by_variant
from bench.reporting.tables import PERCENT, TENTHS, WHOLE, Note

TOLERANCE = 0.02
"""The most score that is traded for speed. On a noisy test set, far weaker rows tie with the leader."""
RULE = (
    "For each data set, at the largest profile that ranks several rows: the fastest row that ties with the "
    f"leader and is within {100 * TOLERANCE:g} points of it."
)


def contenders(standing: Standing) -> list[Entry]:
    """Best first. For strips, those trained for the hardest test, which is the one that needs periodicity."""
    return standing.entries if standing.detects else by_variant(standing)[-1]


def level_with_leader(standing: Standing) -> list[Entry]:
    """The other contenders that no row beats beyond noise."""
    ranks = standing.ranking.ranks
    return [entry for entry in contenders(standing)[1:] if entry.row in ranks and ranks[entry.row].best == 1]


def choose(standing: Standing) -> Entry:
    leader = contenders(standing)[0]
    close = [
        entry
        for entry in (leader, *level_with_leader(standing))
        if leader.score.value - entry.score.value <= TOLERANCE and entry.latency is not None
    ]
    alike = [entry for entry in close if entry.machine == close[0].machine]
    return min(alike, key=lambda entry: entry.latency or 0, default=leader)


def recommendations(
    standings: Sequence[Standing], figures: Mapping[Entry, Figures], budget: float
) -> list[Note]:
    ranked = [standing for standing in standings if standing.entries and not standing.smoke]
    by_data = grouped(ranked, lambda standing: (standing.record.suite, standing.record.dataset.name))
    largest = [standing for boards in by_data for standing in _at_largest_profile(boards)]
    # A mill's own question first: the data sets that are about one defect, on whole frames.
    largest.sort(key=lambda standing: standing.focus is None)
    return [_recommendation(standing, figures, budget) for standing in largest]


def _at_largest_profile(boards: Sequence[Standing]) -> list[Standing]:
    """The boards come largest first. One that offers no choice gives way to one that does."""
    first = max(boards, key=lambda standing: bool(standing.ranking.ranks) and len(contenders(standing)) > 1)
    return [standing for standing in boards if standing.record.profile == first.record.profile]


def _recommendation(standing: Standing, figures: Mapping[Entry, Figures], budget: float) -> Note:
    if not standing.ranking.ranks:
        return Note(f"{standing.title}: no recommendation.", standing.ranking.note)
    if len(contenders(standing)) == 1:
        only = contenders(standing)[0]
        return Note(f"{standing.title}: no recommendation.", f"Only {only.label} has a score here.")
    choice = choose(standing)
    sentences = [
        *_why(standing, choice),
        *_other_tests(standing, choice),
        *_on_the_line(standing, figures.get(choice, {}), budget),
        *_with_periods(figures.get(choice, {})),
    ]
    if all(len(entry.row.runs) == 1 for entry in contenders(standing)):
        sentences.append("Every row has one seed, so training noise could change the order.")
    elif len(choice.row.runs) == 1:
        sentences.append("It has one seed, so its own training noise is unknown.")
    if not choice.record.trained_here:
        sentences.append("It was not trained here: if it has seen the test images, its score is too high.")
    if standing.record.dataset.simulated:
        sentences.append("This data is simulated: confirm the choice on your own, with --data.")
    return Note(f"{standing.title}: use {choice.label}.", " ".join(sentences))


def _why(standing: Standing, choice: Entry) -> Iterator[str]:
    leader, score = contenders(standing)[0], choice.score
    measure = standing.measure if standing.detects else f"accuracy on the {spoken(aim(choice))} test"
    bounds = "" if score.low is None or score.high is None else f" ({_span(score.low, score.high)})"
    speed = "" if choice.latency is None else f", in {TENTHS.show(choice.latency)} ms on {choice.machine}"
    yield f"Its {measure} is {PERCENT.show(score.value)}%{bounds}{speed}."
    if choice is not leader:
        gap = PERCENT.show(leader.score.value - score.value)
        slower = f"takes {TENTHS.show(leader.latency)} ms" if leader.latency else "was not timed"
        yield f"{leader.label} leads by {gap} points, which is within noise, and {slower}."
    elif level := level_with_leader(standing):
        names = (
            " and ".join(entry.label for entry in level)
            if len(level) <= 2
            else counted(len(level), "other row")
        )
        yield f"That is the highest score, though its lead over {names} is within noise."
    elif standing.ranking.ranks[leader.row].tied:
        yield "That is the highest score, though its lead is within noise."
    else:
        yield "It beats every other row beyond noise."


def _other_tests(standing: Standing, choice: Entry) -> Iterator[str]:
    others = [] if standing.detects else [test for test in choice.row.parts if test != aim(choice)]
    scores = [
        f"{PERCENT.show(choice.row.estimate(test).value)}% on the {spoken(test)} test" for test in others
    ]
    if scores:
        yield f"It scores {' and '.join(scores)}."


def _span(low: float, high: float) -> str:
    return f"{PERCENT.show(low)} to {PERCENT.show(high)}"


def _on_the_line(standing: Standing, figures: Figures, budget: float) -> Iterator[str]:
    if "recall_at_budget" in figures and "threshold" in figures:
        defects = f"{spoken(standing.focus)} defects" if standing.focus else "defects"
        per_km = figures.get("false_alarms_per_km")
        alarms = (
            "" if per_km is None else f", with {WHOLE.show(per_km)} false alarms per km on the test split"
        )
        yield (
            f"Held to {allowance(budget)} (threshold {figures['threshold']:.2f}), "
            f"it finds {PERCENT.show(figures['recall_at_budget'])}% of {defects}{alarms}."
        )
    if "line_speed_m_per_s" in figures:
        yield f"It keeps up with a line at {TENTHS.show(figures['line_speed_m_per_s'])} m/s, for one camera."


def _with_periods(figures: Figures) -> Iterator[str]:
    if "marks" not in figures:
        return
    plain, rescored = (WHOLE.show(figures[f"{side}_missed"]) for side in ("plain", "rescored"))
    if round(figures["rescored_missed"]) < round(figures["plain_missed"]):
        marks, alarms = (
            WHOLE.show(figures["marks"]),
            counted(round(figures["plain_false_alarms"]), "false alarm"),
        )
        yield f"Add re-scoring by period: allowed the {alarms} of its best-F1 threshold,"
        yield f"it then misses {rescored} of {marks} marks rather than {plain}."
    else:
        yield f"Re-scoring by period did not help it: {rescored} marks missed with it, {plain} without."
