"""Saying in one line why a job failed."""

import errno
import os
import signal

from bench.core.errors import explain
from bench.running.worker.signals import SIGNALLED

DISK_FULL = "The disk is full."
LONGEST_CAUSE = 400
NO_SPACE = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))
NO_MEMORY = ("out of memory", "allocate memory", "bad_alloc", "failed to allocate")


def cause_of(error: BaseException) -> str:
    text = " ".join((explain(error) or f"{type(error).__name__}: {error}").split())[:LONGEST_CAUSE]
    # Frameworks wrap these two in errors of their own.
    if any(words in str(cause) for cause in (error, error.__context__) for words in NO_SPACE):
        return DISK_FULL
    if isinstance(error, MemoryError) or any(words in text.lower() for words in NO_MEMORY):
        return f"Out of memory. A smaller --set batch_size=N needs less. ({text.rstrip(': ')})"
    return text


def cause_of_exit(code: int) -> str:
    """For a worker that ended without a word."""
    number = -code if code < 0 else code - SIGNALLED
    if number == signal.SIGKILL:
        return "The worker was killed (SIGKILL), most likely by the system, for running out of memory."
    if number in signal.valid_signals():
        return f"The worker crashed: {signal.strsignal(number)}."
    return f"The worker exited with code {code} before it had a result."
