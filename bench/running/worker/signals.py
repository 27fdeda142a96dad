"""The signals and exit codes that pass between the driver, the guard and the worker."""

import signal

SIGNALLED = 128
"""A worker that signal N ends gives the exit code 128 + N."""
SHOW_STACK = signal.SIGUSR1
