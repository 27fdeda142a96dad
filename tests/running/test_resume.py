"""Runs that are killed at random moments end as if they had run straight through."""

import json
import random
import time
from contextlib import suppress

from tests.support.project import result_of, until

KILLS = 10
STEPS = 44


def step_reached(project):
    with suppress(StopIteration, OSError, IndexError, ValueError):
        journal = next(project.results.glob(".unfinished/*/journal.jsonl"))
        return json.loads(journal.read_text().splitlines()[-1])[0]
    return 0


def test_the_training_loop_survives_ten_kills(project):
    options = ["--models", "millnet", "--profile", "smoke", "--runtime", "torch"]
    for setting in (f"steps={STEPS}", "batch_size=2", "ema=0.9", "warmup_steps=4"):
        options += ["--set", setting]
    assert project.run(*options, "--out", "straight").exit_code == 0
    rng = random.Random(0)

    for step in sorted(rng.sample(range(1, STEPS - 12), KILLS)):
        command = project.start(*options, "--set", "checkpoint_seconds=0")
        target = max(step, step_reached(project) + 1)
        until(lambda: step_reached(project) >= target or command.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 0.02))
        command.kill()
        assert command.wait() == -9
    assert "resume" in project.run(*options, "--dry-run").stdout
    assert project.run(*options).exit_code == 0

    (straight,), (resumed,) = project.runs(project.folder / "straight"), project.runs()
    assert result_of(resumed) == result_of(straight)
    assert straight.record.metrics["detections"] > 0
    weights = [(run.folder / "model/weights.safetensors").read_bytes() for run in (straight, resumed)]
    assert weights[0] == weights[1]


def test_a_sweep_survives_kills_while_it_saves_scores_and_records(project):
    """The last moments of a job are short, so the kills are aimed there."""
    options = ["--seeds", "0-2"]
    project.run(*options, "--out", "straight")
    rng = random.Random(0)

    for _ in range(6):
        seen = len(project.notes("fitted"))
        command = project.start(*options)
        until(lambda: len(project.notes("fitted")) > seen or command.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 0.12))
        command.kill()
        command.wait()
        assert all((run.folder / "model/threshold.json").exists() for run in project.runs())
    assert project.run(*options).exit_code == 0

    assert not any(path.is_dir() for path in (project.results / ".unfinished").iterdir())
    assert list(map(result_of, project.runs())) == list(
        map(result_of, project.runs(project.folder / "straight"))
    )
