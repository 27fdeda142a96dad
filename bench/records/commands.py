"""The command that repeats a run. It is built from what a record describes, never taken from its text."""

import json
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.core.escaping import one_line
from bench.core.privacy import portable
from bench.records.schema import TRAIN_SHARE, Record


def run_command(
    suite: str,
    model: str,
    profile: str,
    seeds: Sequence[int],
    device: str,
    data: str | None,
    runtime: str,
    overrides: Mapping[str, Any],
    robustness: bool = False,
    folds: int = 0,
) -> str:
    words = ["bench", "run", "--suite", suite, "--models", model, "--profile", profile]
    words += ["--seeds", ",".join(map(str, seeds)), "--device", device]
    words += ["--data", data] if data else []
    words += ["--runtime", runtime] if runtime != "auto" else []
    words += ["--folds", str(folds)] if folds else []
    for key, value in overrides.items():
        text = json.dumps(value, ensure_ascii=False)
        words += ["--train-share", text] if key == TRAIN_SHARE else ["--set", f"{key}={text}"]
    return shlex.join(words + ["--robustness"] * robustness)


def repeating_command(record: Record, seeds: Sequence[int] = ()) -> str:
    """For its own seed, or for several that differ in nothing else."""
    suite = _typed(record, "--suite") or record.suite
    suite, data = portable(
        [suite if Path(suite).stem == record.suite else record.suite, record.dataset.source]
    )
    if record.imported:
        options = {
            "suite": suite,
            "data": data,
            "ids": portable(_typed(record, "--ids")),
            "profile": record.profile,
        }
        given = [f"--{name}={value}" for name, value in options.items() if value]
        file = portable(_typed(record, "score") or "PREDICTIONS").lstrip("-")
        return one_line(
            shlex.join(["bench", "score", file, *given, f"--seed={record.seed}", f"--record={record.model}"])
        )
    device = "cuda" if _typed(record, "--device") == "cuda" else "cpu"
    runtime = record.runtime.requested if record.runtime else _typed(record, "--runtime") or "auto"
    job = suite, record.model, record.profile, seeds or [record.seed], device
    further = portable(record.overrides), bool(record.corruptions), record.folds
    return one_line(run_command(*job, data, runtime, *further))


def _typed(record: Record, option: str) -> str | None:
    """The word after an option in the recorded command, for the few that no field holds."""
    with suppress(ValueError, IndexError):
        words = [
            part for word in shlex.split(record.command) for part in word.split("=", word.startswith("--"))
        ]
        return words[words.index(option) + 1]
    return None
