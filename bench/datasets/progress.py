"""Progress of the slow steps of getting data: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int | None], None]
"""Takes how much is done, and how much there is in all, if that is known."""
SECONDS_TO_FIRST_LINE = 5
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(description: str, of_bytes: bool = False) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _log_lines(description, " bytes" if of_bytes else "")
        return
    from rich import console, progress

    amount = progress.DownloadColumn() if of_bytes else progress.MofNCompleteColumn()
    columns = progress.TextColumn(description), progress.BarColumn(), amount, progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)


def _log_lines(description: str, unit: str) -> Progress:
    due = time.monotonic() + SECONDS_TO_FIRST_LINE

    def show(done: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + SECONDS_BETWEEN_LINES
            amount = f"{done:,} of {total:,}" if total else f"{done:,}"
            print(f"{description}: {amount}{unit}", file=sys.stderr)

    return show


def track[Item](items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    with progress_bar(description) as progress:
        for done, item in enumerate(items, 1):
            progress(done, total)
            yield item
