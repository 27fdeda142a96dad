"""A job as it travels to a machine that shares no files with the driver, and its result on the way back."""

import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bench.cards.models import OWN, model_card
from bench.core.errors import BadInput, explain
from bench.core.folders import cache
from bench.core.privacy import without_paths
from bench.running.executors.devices import find_devices, hold
from bench.running.executors.process import run_in_process
from bench.running.jobs import Job, JobResult, Outdated
from bench.running.planning.user_sources import user_sources
from bench.running.worker.events import Event, Listener
from bench.running.workspace import Workspace, emptied

Files = dict[str, bytes]
"""Contents, by relative path."""


@dataclass(frozen=True)
class Parcel:
    job: Job
    project: Files = field(default_factory=dict)
    """The source of an adapter from the working directory."""
    named: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    """By setting: where the file that it names goes, and its content."""
    trained: Files = field(default_factory=dict)


def pack(job: Job, workspace: Workspace) -> Parcel:
    project = job.card.folder.parent if job.card.origin == OWN else job.directory
    own = user_sources(job.card, job.settings.texts())
    trained = [*workspace.model.rglob("*"), workspace.trained] if workspace.trained.exists() else []

    def place(key: str, path: Path) -> str:
        """A config stays beside the files that it inherits from."""
        inside = path.resolve().is_relative_to(project)
        return f"project/{path.resolve().relative_to(project)}" if inside else f"named/{key}/{path.name}"

    return Parcel(
        job,
        _read(project, (path for path in own if path.is_relative_to(project))),
        {key: (place(key, path), path.read_bytes()) for key, path in job.settings.files().items()},
        _read(workspace.folder, trained),
    )


def run_parcel(parcel: Parcel, patience: float, listen: Listener) -> tuple[JobResult, Files]:
    """The workspace is in this machine's cache, so a job that comes back here resumes."""
    workspace = Workspace.under(cache("jobs"), parcel.job.training_key)
    with hold(workspace.lock(), lambda: listen(Event("waiting for another command, which runs it"))):
        try:
            job = _unpack(parcel, workspace)
            outcome = run_in_process(job, workspace, find_devices(job.device)[0], patience, listen)
        except Outdated as here:
            ours, theirs = here.current.recipe, parcel.job.recipe
            differences = " and ".join(name for name, value in ours if value != getattr(theirs, name))
            outcome = JobResult(
                cause=f"Its {job.card.name} is not the driver's: it has another {differences}."
            )
        except (BadInput, OSError) as error:
            outcome = JobResult(cause=without_paths(str(explain(error))))
        if outcome.failure:
            return outcome.model_copy(
                update={"cause": f"On node {socket.gethostname()}: {outcome.cause}"}
            ), {}
        files = _read(workspace.folder, [*workspace.tables.rglob("*"), *workspace.model.rglob("*")])
        workspace.remove()
        return outcome, files


def write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _read(folder: Path, paths: Iterable[Path]) -> Files:
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def _unpack(parcel: Parcel, workspace: Workspace) -> Job:
    """The same job, with this machine's paths."""
    job = parcel.job.model_copy(deep=True)
    sent = emptied(workspace.folder / "sent")
    write(workspace.folder, parcel.trained)
    write(sent / "project", parcel.project)
    for key, (name, content) in parcel.named.items():
        write(sent, {name: content})
        job.settings.values[key] = str(sent / name)
    if job.card.origin == OWN:
        here = {"folder": sent / "project" / job.card.folder.name}
    else:
        here = model_card(job.card.name).model_dump(include={"folder", "revision"})
    job.card = job.card.model_copy(update=here)
    return job
