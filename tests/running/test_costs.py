import pytest

from bench.running import costs
from bench.running.planning.plan import RunRequest, plan
from tests.support.made_up_runs import detector_run


def test_the_cheapest_jobs_of_each_seed_come_first(project, monkeypatch):
    monkeypatch.setattr(costs, "REFERENCE_RUNS", project.folder / "reference")
    for model, seconds in ("slow", 400), ("fast", 40):
        detector_run(
            costs.REFERENCE_RUNS, model, 0.5, ms=0.001, train_seconds=seconds, settings={"steps": 100}
        )
    own = detector_run(project.results, "fast", 0.5, ms=0.001, train_seconds=20, settings={"steps": 100})
    for model, steps in ("slow", 50), ("unknown", 200), ("fast", 100):
        project.add_model(model, steps=steps)
    jobs = plan(RunRequest("spots.toml", ["unknown", "slow", "fast"], seeds=[1, 0], data="squares"), "cpu")

    found = costs.expected_costs(jobs, [own], [job.label for job in jobs if job.label != "unknown seed 0"])

    # The user's machine is twice as fast as the reference's, and an unknown model takes the median pace.
    assert [found[job.label].training for job in jobs[:4]] == pytest.approx([220, 100, 20, 0], rel=1e-3)
    assert [job.label for job in costs.cheapest_first(jobs, found)] == [
        *("fast seed 1", "slow seed 1", "unknown seed 1"),
        *("unknown seed 0", "fast seed 0", "slow seed 0"),
    ]
