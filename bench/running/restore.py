"""Rebuilds the trained adapter of a run."""

from typing import Any

from bench.adapters.protocol import Setup
from bench.cards.models import model_card
from bench.core.errors import BadInput
from bench.records.store import MODEL, Run
from bench.running.planning.imports import adapter_identity, import_class
from bench.running.planning.settings import anchored
from bench.running.workspace import has_files
from bench.runtimes.machine import prepare_process


def restore(run: Run, device: str = "cpu") -> Any:
    """The class comes from the card of that name, never from the record, which may be anyone's."""
    record = run.record
    if record.failure:
        raise BadInput(f"{run.folder} has no model, since its job failed: {record.failure.cause}")
    if record.imported:
        raise BadInput(f"{run.folder} has no model: it holds predictions that were made elsewhere.")
    if run.reference and not has_files(run.folder / MODEL):
        raise BadInput(f"Reference runs ship without weights. Train your own: {record.command}")
    if not has_files(run.folder / MODEL) and record.about.parameters:
        raise BadInput(f"{run.folder} has lost its folder '{MODEL}'. Delete the run, then: {record.command}")
    card = model_card(record.model)
    if adapter_identity(card.adapter) != adapter_identity(record.about.adapter):
        raise BadInput(
            f"{run.folder} was made by {record.about.adapter}, but its card now names {card.adapter}."
        )
    adapter_class = import_class(card.adapter, card.folder)
    prepare_process(record.seed, device)
    setup = Setup(
        anchored(record.settings, record.overrides, card),
        tuple(record.protocol.classes),
        record.dataset.channels,
        record.seed,
        device,
        record.protocol.scoring.get("max_detections", Setup.max_detections),
    )
    adapter = adapter_class(setup)
    adapter.load(run.folder / MODEL)
    return adapter
