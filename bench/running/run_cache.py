"""What a results folder already holds of some jobs. A reference record stands in for none."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from bench.core.errors import BadInput
from bench.records import store
from bench.records.schema import Record
from bench.records.store import Run
from bench.running.jobs import Job
from bench.running.workspace import UNFINISHED, Workspace, has_files


class RunCache:
    def __init__(self, results: Path) -> None:
        self._results = results
        self._runs: defaultdict[str, list[Run]] = defaultdict(list)
        """By training key."""
        self.own = [run for run in store.read_runs(results, single_folds=True)[0] if not run.reference]
        for run in self.own:
            self._runs[run.record.training_key].append(run)

    def may_hold(self, profile: str) -> bool:
        """Whether any job on simulated data of this profile can be trained or under way."""
        jobs: list[Job | Record] = [run.record for run in self.own]
        for folder in (self._results / UNFINISHED).glob("*"):
            with suppress(OSError, ValueError):
                jobs.append(Job.model_validate_json(Workspace(folder).job.read_bytes()))
        return any(job.dataset.simulated and job.profile == profile for job in jobs)

    def finished(self, job: Job) -> Run | None:
        return next((run for run in self.whole(job) if run.record.corruptions or not job.robustness), None)

    def whole(self, job: Job) -> list[Run]:
        """Its runs that succeeded and are undamaged, the newest first. They may lack `--robustness`."""
        return [run for run in reversed(self.attempts(job)) if not run.record.failure and not run.damaged()]

    def attempts(self, job: Job) -> list[Run]:
        return [run for run in self._runs[job.training_key] if run.record.job == job.evaluation_key]

    def weights(self, job: Job) -> Run | None:
        """A run that trained what this job would, and was scored in another way or has lost its tables."""
        for run in self._runs[job.training_key]:
            with suppress(BadInput):
                run.check_links()
                if has_files(run.folder / store.MODEL) and not any(map(run.is_trained_file, run.damaged())):
                    return run
        return None

    def action(self, job: Job) -> str:
        if self.finished(job):
            return "skip: finished"
        workspace = Workspace.under(self._results, job.training_key)
        if self.weights(job) or workspace.read_trained():
            return "score: already trained"
        return "resume" if has_files(workspace.checkpoints) else "train"
