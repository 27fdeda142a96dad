"""Progress bars for the slow steps of getting data, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[int, int | None], None]
"""Takes how much is done, and how much there is in all, if that is known."""


@contextmanager
def progress_bar(description: str, of_bytes: bool = False) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import console, progress

    amount = progress.DownloadColumn() if of_bytes else progress.MofNCompleteColumn()
    columns = progress.TextColumn(description), progress.BarColumn(), amount, progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)


def track(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    with progress_bar(description) as progress:
        for done, item in enumerate(items, 1):
            progress(done, total)
            yield item
