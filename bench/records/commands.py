"""The command that repeats a run."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any


def run_command(
    suite: str,
    model: str,
    profile: str,
    seeds: Sequence[int],
    device: str,
    data: str | None,
    runtime: str,
    overrides: Mapping[str, Any],
) -> str:
    words = ["bench", "run", "--suite", suite, "--models", model, "--profile", profile]
    words += ["--seeds", ",".join(map(str, seeds)), "--device", device]
    words += ["--data", data] if data else []
    words += ["--runtime", runtime] if runtime != "auto" else []
    for key, value in overrides.items():
        words += ["--set", f"{key}={json.dumps(value, ensure_ascii=False)}"]
    return shlex.join(words)
