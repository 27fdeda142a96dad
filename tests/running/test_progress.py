import io
from types import SimpleNamespace

import pytest
from rich.console import Console

from bench.running import progress
from bench.running.progress import SweepProgress
from bench.running.worker.events import Event

JOBS = [SimpleNamespace(label=f"net seed {seed}") for seed in range(3)]


def train_for_100_seconds(monkeypatch, console):
    """Half of the first job, at a step a second."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    shown = SweepProgress(JOBS, 1, console)
    with shown.shown():
        for step in range(101):
            clock.now = step
            shown.progress(JOBS[0], Event("training", step, 200, 0.5))
    return console.file.getvalue()


def test_a_log_gets_a_plain_line_now_and_then(monkeypatch):
    lines = train_for_100_seconds(monkeypatch, Console(file=io.StringIO(), force_terminal=False)).splitlines()

    assert len(lines) == 4
    assert lines[-1] == (
        "net seed 0: training 90/200, loss 0.5, 1 min 50 s left "
        "(0 of 3 jobs done, about 8 min 30 s left in all)"
    )


def test_a_terminal_gets_a_bar_with_the_time_left(monkeypatch):
    console = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, width=100, _environ={})

    text = train_for_100_seconds(monkeypatch, console)

    assert "━" in text
    assert "100/200, loss 0.5, 1 min 40 s left" in text


@pytest.mark.parametrize(("seconds", "text"), [(0.2, "0 s"), (59.7, "1 min 00 s"), (90_000, "25 h 00 min")])
def test_durations(seconds, text):
    assert progress.duration(seconds) == text
