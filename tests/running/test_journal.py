import pytest

from bench.running.worker import journal
from bench.running.worker.journal import Journal


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(journal, "time", Clock())
    return journal.time


def attempt(path, clock, first, last, announce=True):
    """Five seconds to get ready, and one for each step."""
    log = Journal(path)
    clock.now += 5
    if announce:
        log.add(first, {})
    for step in range(first + 1, last + 1):
        clock.now += 1
        log.add(step, {"box": 1 / step, "class": 2.0})
    return log


def test_an_interrupted_run_has_the_time_and_the_history_of_a_straight_one(tmp_path, clock):
    straight = attempt(tmp_path / "straight", clock, 0, 20)
    assert straight.seconds == 25

    attempt(tmp_path / "log", clock, 0, 9)
    clock.now += 1000
    attempt(tmp_path / "log", clock, 4, 15)
    with (tmp_path / "log").open("a") as file:
        file.write("[16, 2")
    resumed = attempt(tmp_path / "log", clock, 12, 20)

    assert resumed.seconds == 25
    assert resumed.history() == straight.history()
    assert resumed.history()["total"][0] == 3


@pytest.mark.parametrize("announce", [True, False])
def test_a_model_that_starts_over_is_charged_only_its_last_attempt(tmp_path, clock, announce):
    attempt(tmp_path / "log", clock, 0, 9, announce)
    log = attempt(tmp_path / "log", clock, 0, 20, announce)

    assert log.seconds == 25
    assert log.history()["step"] == list(range(1, 21))


def test_a_long_history_is_shortened_and_still_ends_at_the_last_step(tmp_path, clock):
    history = attempt(tmp_path / "log", clock, 0, 1001).history()

    assert {len(column) for column in history.values()} == {167}
    assert history["step"][-1] == 1001
