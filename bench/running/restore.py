"""Rebuilds the trained adapter of a run. The run may be anyone's, so it chooses no code and opens no file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.adapters.protocol import Setup
from bench.cards.models import ModelCard, model_card
from bench.core.errors import BadInput, unknown
from bench.core.escaping import one_line
from bench.records.commands import repeating_command
from bench.records.store import MODEL, SCREEN_FOLDER, Run
from bench.running.failures import cause_of
from bench.running.harness_settings import for_adapter
from bench.running.planning.imports import adapter_identity, import_class
from bench.running.planning.settings import anchored
from bench.running.workspace import has_files
from bench.running.wrappers import as_scored, behind_screen
from bench.runtimes.machine import prepare_process


def restore(run: Run, device: str = "cpu", named: Mapping[str, Any] | None = None) -> Any:
    """The class comes from the local card of that name. `named` holds the files that the user gives."""
    record, named = run.record, named or {}
    _check_model(run)
    card = model_card(record.model)
    if adapter_identity(card.adapter) != adapter_identity(record.about.adapter):
        raise BadInput(
            f"{run.folder} was made by {record.about.adapter}, but its card now names {card.adapter}."
        )
    safe = {
        key: value if card.gives(key, value) else _defused(value, card)
        for key, value in record.settings.items()
    }
    withheld = [key for key, value in record.settings.items() if value != safe[key] and key not in named]
    for key in named:
        if key not in record.overrides and safe.get(key) == record.settings.get(key):
            raise BadInput(f"--set only names files here. {unknown('file setting', key, withheld)}")
    adapter_class = import_class(card.adapter, card.folder)
    prepare_process(record.seed % 2**32, device)
    setup = Setup(
        anchored(for_adapter(record.task, {**safe, **named}), named, card),
        tuple(record.protocol.classes),
        record.dataset.channels,
        record.seed,
        device,
        record.protocol.scoring.get("max_detections", Setup.max_detections),
    )
    try:
        adapter = adapter_class(setup)
        adapter.load(run.folder / MODEL)
    except Exception as error:  # An adapter may raise anything.
        advice = "".join(
            f" Its record names {record.settings[key]} as its '{key}', and no file is opened on a record's "
            f"word. If you trust that file, add --set {key}=FILE."
            for key in withheld
        )
        cause = "" if os.devnull in str(error) else f" {cause_of(error)}"
        raise BadInput(
            one_line(f"The model in {run.folder / MODEL} cannot be loaded.{cause}{advice}")
        ) from None
    adapter = as_scored(adapter, setup, record.task, record.settings)
    return behind_screen(adapter, setup, record.task, run.folder) if record.screening else adapter


def _check_model(run: Run) -> None:
    record, command = run.record, repeating_command(run.record)
    if record.failure:
        raise BadInput(f"{run.folder} has no model, since its job failed: {one_line(record.failure.cause)}")
    if record.imported:
        raise BadInput(f"{run.folder} has no model: it holds predictions that were made elsewhere.")
    if record.fold_runs and not run.reference:
        first = run.folder.parent / Path(record.fold_runs[0]).name
        raise BadInput(
            one_line(
                f"{run.folder} pools {record.folds} folds, each with a model of its own, such as {first}."
            )
        )
    if run.reference and not has_files(run.folder / MODEL):
        raise BadInput(f"Reference runs ship without weights. Train your own: {command}")
    if not has_files(run.folder / MODEL) and record.about.parameters:
        raise BadInput(f"{run.folder} has lost its folder '{MODEL}'. Delete the run, then: {command}")
    run.check_links()
    needed = {run.folder / MODEL, run.folder / SCREEN_FOLDER}
    if damaged := [path for path in run.damaged() if needed.intersection(path.parents)]:
        cure = "trains" if any(map(run.is_trained_file, damaged)) else "makes"
        raise BadInput(f"{damaged[0]} is damaged or missing. This {cure} it again: {command}")


def _defused(value: Any, card: ModelCard) -> Any:
    """Text that could lead to a file leads to one that cannot exist. Most models need none once trained."""
    if isinstance(value, dict):
        return {key: _defused(inner, card) for key, inner in value.items()}
    if isinstance(value, list):
        return [_defused(inner, card) for inner in value]
    if not isinstance(value, str) or not {"/", "."} & set(value):
        return value
    leads_out = re.search(r"(^|:)[/~]|\.\.", value)
    if leads_out or any(os.path.lexists(folder / value) for folder in (Path.cwd(), card.folder)):
        return f"{os.devnull}/{Path(value).name}"
    return value
