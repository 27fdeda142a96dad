"""Sharing a command's work among the processor's cores."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

MOST_WORKERS = 4
_inherited: list[Callable[[], Any]] = []


def run_jobs[Result](jobs: Sequence[Callable[[], Result]], heavy: bool) -> list[Result]:
    """The jobs' results, in their order. If they are `heavy`, forked copies of this process share them.

    Only results are pickled, so a job may be any closure. It must return all that it finds, since what a
    copy changes is lost.
    """
    workers = min(spare_cores(), len(jobs), MOST_WORKERS)
    if not heavy or workers < 2:
        return [job() for job in jobs]
    with ProcessPoolExecutor(
        workers, multiprocessing.get_context("fork"), _inherited.extend, (jobs,)
    ) as pool:
        return list(pool.map(_run, range(len(jobs))))


def spare_cores() -> int:
    """One wherever a fork is unsafe: off Linux, beside other threads, or in a copy."""
    safe = sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.parent_process()
    return usable_cores() if safe else 1


def usable_cores() -> int:
    """Those that this process may run on."""
    return os.process_cpu_count() or 1


def _run(number: int) -> Any:
    return _inherited[number]()
