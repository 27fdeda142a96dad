"""One job, in its own process: load, fit, save, choose a runtime, time and score."""

import faulthandler
import gc
import resource
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from bench.adapters.protocol import Described, Training
from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.memory import collector_paused
from bench.core.privacy import portable
from bench.records import schema
from bench.records.store import INT8_GRAPHS, SCREEN_FOLDER, table_file
from bench.running.adapter_checks import check_methods, checked_losses
from bench.running.benchmark import Benchmark, DataRequest, load_benchmark
from bench.running.failures import cause_of
from bench.running.harness_settings import screen_settings
from bench.running.jobs import Job, JobResult, TrainingResult
from bench.running.planning.imports import import_class
from bench.running.timing import Predictor
from bench.running.worker.events import EventSender
from bench.running.worker.journal import Journal
from bench.running.worker.model_size import count_gflops, count_parameters
from bench.running.worker.provenance import provenance
from bench.running.worker.runtime_choice import put_on_runtime
from bench.running.worker.signals import SHOW_STACK
from bench.running.worker.validation_curve import CurveKeeper
from bench.running.workspace import Workspace, emptied, has_files
from bench.running.wrappers import as_scored, behind_screen
from bench.runtimes import machine
from bench.runtimes.switching import store_int8, use_stored_int8
from bench.tasks.registry import task_named


def work(folder: Path, descriptor: int) -> None:
    faulthandler.enable(c_stack=False)  # That would push what the model printed out of the recorded log.
    faulthandler.register(SHOW_STACK)
    workspace, events = Workspace(folder), EventSender(descriptor)
    try:
        outcome = _run(Job.model_validate_json(workspace.job.read_bytes()), workspace, events)
        with atomic(workspace.outcome) as draft:
            draft.write_text(outcome.model_dump_json(), encoding="utf-8")
    except BaseException as error:
        events.failure(cause_of(error))
        traceback.print_exc()


def _run(job: Job, workspace: Workspace, events: EventSender) -> JobResult:
    events.send("loading")
    with collector_paused():
        benchmark = _load_data(job)
        adapter_class = import_class(job.card.adapter, job.card.folder)
        gc.freeze()  # The data and the framework stay to the end, so no collection need look at them.
    setup = benchmark.setup(job.settings.values, job.training_seed, job.device)

    def build() -> Any:
        machine.prepare_process(setup.seed, job.device)
        adapter = adapter_class(setup)
        check_methods(adapter, job.card.adapter)
        return adapter

    adapter, trained = _trained_adapter(job, benchmark, build, workspace, events)
    if job.folds and not trained.about.trained_here:
        raise BadInput("This model came trained, maybe on the images that --folds would test it on.")
    adapter = as_scored(adapter, setup, job.suite.task, job.settings.recorded)
    events.send("compiling")
    gflops = count_gflops(adapter, benchmark.evaluations[schema.TEST])
    tables, screening = emptied(workspace.tables), None
    if asked := screen_settings(job.suite.task, job.settings.recorded):
        folder = emptied(tables / SCREEN_FOLDER)  # Not in the model's, which other runs take over.
        screening = benchmark.fit_screen(adapter, setup, asked[schema.SCREEN_RECALL], folder, events.send)
        adapter = behind_screen(adapter, setup, job.suite.task, tables)
    predictor = Predictor(
        adapter.predict, benchmark.check, partial(machine.synchronise, job.device), events.send
    )
    runtime, validated = put_on_runtime(job, benchmark, adapter, predictor)
    if runtime.precision == "int8" and has_files(workspace.model):
        # It belongs to this evaluation, so it travels with the tables and not with the trained weights.
        store_int8(adapter, tables / INT8_GRAPHS)
        use_stored_int8(adapter, tables / INT8_GRAPHS)
    evaluations = {}
    for name, samples in benchmark.evaluations.items():
        outputs, latency = validated if name == schema.VALIDATION else [], None
        if name == schema.TEST:
            if screening:
                adapter.meet_sizes(samples[0].read()[:, ::-1])
            gc.collect()
            gc.freeze()  # A collection that walks a framework's millions of objects would land in the p99.
            outputs, latency = predictor.timed(samples)
        if samples:
            outputs = outputs or predictor.untimed(samples)
            metrics = benchmark.score(name, outputs, tables / table_file(name))
            evaluations[name] = schema.Evaluation(metrics=metrics, latency_ms=latency)
    for name, samples in benchmark.corrupted().items() if job.robustness else ():
        outputs = predictor.untimed(samples, f"testing under {name.removeprefix(schema.CORRUPTED)}")
        metrics = benchmark.score(name, outputs, tables / table_file(name))
        evaluations[name] = schema.Evaluation(metrics=metrics)
    return JobResult(
        trained=trained,
        hardware=schema.Hardware(**machine.hardware(getattr(adapter, "predicts_on", job.device))),
        runtime=runtime,
        evaluations=evaluations,
        gflops=gflops,
        screening=screening,
        keeps_recipe=benchmark.keeps_recipe(adapter),
        provenance=provenance(),
        peak_memory_mb=max(trained.peak_memory_mb or 0, _peak_memory_mb()),
    )


def _load_data(job: Job) -> Benchmark:
    request = DataRequest(job.suite, job.data, job.profile, job.variant, job.train_share)
    benchmark = load_benchmark(request._replace(folds=job.folds, fold=job.fold or 1))
    if benchmark.summary.simulated and not job.dataset.simulated:
        raise BadInput(f"This machine lacks the data set {job.dataset.name}.")
    if (benchmark.protocol, benchmark.training_data) != (job.protocol, job.training_data):
        raise BadInput(f"The data set {job.dataset.name} is not what it was when the command started.")
    return benchmark


def _trained_adapter(
    job: Job, benchmark: Benchmark, build: Callable[[], Any], workspace: Workspace, events: EventSender
) -> tuple[Any, TrainingResult]:
    """What gets scored is what was saved, so that resumed and reused weights give the same scores."""
    trained = workspace.read_trained()
    if trained is None:
        adapter = build()
        trained = _train(job, benchmark, adapter, workspace, events)
        if not has_files(workspace.model):
            return adapter, trained
        workspace.write_trained(trained)
        emptied(workspace.checkpoints)
        del adapter
        gc.collect()
    adapter = build()
    adapter.load(workspace.model)
    return adapter, trained


def _train(
    job: Job, benchmark: Benchmark, adapter: Any, workspace: Workspace, events: EventSender
) -> TrainingResult:
    workspace.checkpoints.mkdir(exist_ok=True)
    resumes = [path.name for path in workspace.checkpoints.iterdir()]
    if not resumes:
        workspace.journal.unlink(missing_ok=True)
    journal = Journal(workspace.journal)

    def report(step: int, steps: int, losses: Mapping[str, float]) -> None:
        values = checked_losses(step, losses)
        journal.add(int(step), values)
        named = {"total": sum(values.values())} | values if values else {}
        events.note(int(step), {f"loss/{name}": value for name, value in named.items()})
        events.send("training", int(step), int(steps), named.get("total"))

    def validated(step: int, steps: int, score: float | None) -> None:
        if score is not None:
            events.note(int(step), {f"validation/{task_named(job.suite.task).headline}": score}, urgent=True)
        events.send("training", int(step), int(steps))

    keeper = CurveKeeper(job, benchmark, journal, validated)
    events.send("training")
    try:
        benchmark.fit(adapter, Training(workspace.checkpoints, report, keeper.validate))
    except Exception as error:
        if not resumes or journal.reported:
            raise
        # Only the user can tell a damaged checkpoint from a passing fault, and it may hold days of work.
        folder = workspace.checkpoints.relative_to(workspace.folder.parents[1])
        raise BadInput(
            f"It failed while resuming from {', '.join(resumes[:3])}. "
            f"If that is damaged, delete {folder} in the results folder. {cause_of(error)}"
        ) from error
    machine.synchronise(job.device)
    seconds = journal.seconds
    events.send("saving")
    adapter.save(emptied(workspace.model))
    about = job.about().model_dump()
    if isinstance(adapter, Described):
        about |= portable(to_jsonable_python(asdict(adapter.describe()), fallback=str))
        about["title"] = f"{about['title']} {about.pop('qualifier')}".strip()
    about["parameters"] = about["parameters"] or count_parameters(adapter)
    return TrainingResult(
        about=schema.ModelSummary(**about),
        training_hardware=schema.Hardware(**machine.hardware(job.device)),
        # Work that an earlier job cached for this one would otherwise make it look fast.
        train_seconds=seconds + about["details"].get("cached_seconds", 0),
        losses=journal.history(),
        validation_curve=keeper.curve(),
        peak_memory_mb=_peak_memory_mb(),
    )


def _peak_memory_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20, 1)
