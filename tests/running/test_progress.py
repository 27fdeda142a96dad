import io
from types import SimpleNamespace

import pytest
from rich.console import Console

from bench.running import progress
from bench.running.costs import Cost
from bench.running.progress import SweepProgress
from bench.running.worker.events import Event

JOBS = [SimpleNamespace(label=f"net seed {seed}", seed=seed) for seed in range(3)]
ALIKE = [Cost(50, 0)] * 3


def train_for_100_seconds(monkeypatch, console, costs=ALIKE, resumed=0, slots=1, stage="training"):
    """Half of the first job, at a step a second."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    shown = SweepProgress(JOBS, slots, console)
    shown.planned({job.label: cost for job, cost in zip(JOBS, costs, strict=True)})
    with shown.shown():
        for step in range(101):
            clock.now = step
            shown.progress(JOBS[0], Event(stage, resumed + step, 200, 0.5))
    return console.file.getvalue()


def test_a_log_gets_a_plain_line_now_and_then(monkeypatch):
    lines = train_for_100_seconds(monkeypatch, Console(file=io.StringIO(), force_terminal=False)).splitlines()

    assert len(lines) == 5
    assert lines[-1] == (
        "net seed 0: training 90/200, loss 0.5, 1 min 50 s left "
        "(0 of 3 jobs done, about 8 min 30 s left in all)"
    )


@pytest.mark.parametrize(
    ("changes", "time_left"),
    [
        ({}, "9 min 50 s"),
        ({"resumed": 60}, "8 min 50 s"),
        ({"slots": 2}, "4 min 55 s"),
        # This machine takes four times as long as the records say: 240 s, 840 s and 40 s, less 10 s.
        ({"costs": [Cost(50, 10), Cost(200, 10), Cost(0, 10)]}, "18 min 30 s"),
        (
            {"costs": [Cost(0, 100, 200), Cost(0, 50, 200), Cost(0, 25, 200)], "stage": "testing"},
            "5 min 40 s",
        ),
    ],
)
def test_one_estimate_follows_from_the_costs_and_the_first_ten_seconds(monkeypatch, changes, time_left):
    text = train_for_100_seconds(monkeypatch, Console(file=io.StringIO(), force_terminal=False), **changes)

    assert text.count("Estimate") == 1 and f"Estimate: about {time_left} more for 3 jobs" in text


def test_a_terminal_gets_a_bar_with_the_time_left(monkeypatch):
    console = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, width=100, _environ={})

    text = train_for_100_seconds(monkeypatch, console)

    assert "━" in text
    assert "100/200, loss 0.5, 1 min 40 s left" in text


@pytest.mark.parametrize(("seconds", "text"), [(0.2, "0 s"), (59.7, "1 min 00 s"), (90_000, "25 h 00 min")])
def test_durations(seconds, text):
    assert progress.duration(seconds) == text
