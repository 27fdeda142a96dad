"""The researcher's tutorial, command by command. Its jobs are planned for real, and their results made up."""

import shutil
import sys
from dataclasses import replace

from bench.running import launch
from bench.running.planning.plan import plan
from tests.support.coco_files import bench
from tests.support.guides import commands_of, write_guide_files
from tests.support.made_up_runs import detector_run

PAGE = "tutorial-research.md"
SKILL = {"plain": 0.4, "pooled": 0.9}


def test_it_leads_from_a_module_to_latex_tables(project, monkeypatch):
    planned = []

    def made_up(request, out, *_):
        planned.extend(jobs := plan(replace(request, data="squares"), "cpu", dry=True))
        return [
            detector_run(
                out,
                job.card.name,
                SKILL[job.card.name],
                seed=job.seed,
                title=job.card.title,
                family=job.card.family,
                settings=job.settings.recorded,
                overrides=job.settings.overrides,
                recipe=f"{job.card.name} {job.settings.overrides}",
            )
            for job in jobs
        ]

    monkeypatch.setattr(launch, "launch", made_up)
    monkeypatch.delitem(sys.modules, "plain", raising=False)
    write_guide_files(project.folder, PAGE)
    for steps in (1000, 2000):  # The reference shares the board, and has an ablation table of its own.
        detector_run(project.folder / "ours", "millnet", 0.7, recipe=str(steps), overrides={"steps": steps})
    shutil.move(project.folder / "ours", project.results / "reference")
    fetch, *commands = commands_of(PAGE)
    assert bench(*fetch, "--help").exit_code == 0

    said = {}
    for command in commands:
        result = bench(*command)
        assert result.exit_code == 0, (command, result.output)
        said[command[0]] = result.stdout

    assert [job.departures for job in planned] == [{}] * 12
    assert "pooled beats plain" in said["compare"]
    for table in ("ablation.tex", "leaderboard.tex"):
        text = (project.folder / table).read_text(encoding="utf-8")
        assert r"\toprule" in text and "Strip pooling" in text
