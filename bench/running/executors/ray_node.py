"""A job as it travels to a machine that shares no files with the driver, and its result on the way back."""

import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bench.cards.models import OWN, model_card
from bench.core.errors import BadInput, explain
from bench.core.folders import cache
from bench.running.executors.devices import find_devices, hold
from bench.running.executors.process import run_in_process
from bench.running.failures import without_paths
from bench.running.jobs import Job, Outcome, Outdated
from bench.running.planning.sources import find_sources
from bench.running.worker.events import Event, Listener
from bench.running.workspace import Workspace, emptied

Files = dict[str, bytes]
"""Contents, by relative path."""


@dataclass(frozen=True)
class Parcel:
    job: Job
    project: Files = field(default_factory=dict)
    """The source of an adapter from the working directory."""
    named: Files = field(default_factory=dict)
    """The files that the settings name, by the setting."""
    trained: Files = field(default_factory=dict)


def pack(job: Job, workspace: Workspace) -> Parcel:
    project = job.card.folder.parent
    own = find_sources(job.card).theirs if job.card.origin == OWN else set()
    trained = [*workspace.model.rglob("*"), workspace.trained] if workspace.trained.exists() else []
    return Parcel(
        job,
        _read(project, (path for path in own if path.is_relative_to(project))),
        {key: path.read_bytes() for key, path in job.settings.files().items()},
        _read(workspace.folder, trained),
    )


def run_parcel(parcel: Parcel, patience: float, listen: Listener) -> tuple[Outcome, Files]:
    """The workspace is in this machine's cache, so a job that comes back here resumes."""
    workspace = Workspace.under(cache("jobs"), parcel.job.training_key)
    with hold(workspace.lock(), lambda: listen(Event("waiting for another command, which runs it"))):
        try:
            job = _unpack(parcel, workspace)
            outcome = run_in_process(job, workspace, find_devices(job.device)[0], patience, listen)
        except Outdated as here:
            differences = "; ".join(here.current.recipe.differences(parcel.job.recipe))
            outcome = Outcome(cause=f"Its installation is not the driver's. It has {differences}.")
        except (BadInput, OSError) as error:
            outcome = Outcome(cause=without_paths(str(explain(error))))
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
    for key, content in parcel.named.items():
        name = f"{key}/{Path(job.settings.values[key]).name}"
        write(sent / "named", {name: content})
        job.settings.values[key] = str(sent / "named" / name)
    own = job.card.origin == OWN
    folder = sent / "project" / job.card.folder.name if own else model_card(job.card.name).folder
    job.card = job.card.model_copy(update={"folder": folder})
    return job
