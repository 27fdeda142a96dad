"""Reading and decoding the next frames while the model works on this one."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

DECODERS = 2
FRAMES_AHEAD = 3


def read_ahead[Item, Loaded](
    load: Callable[[Item], Loaded], items: Iterable[Item]
) -> Generator[Future[Loaded]]:
    """`load` of each item, in order, with at most `FRAMES_AHEAD` + 1 held in advance.

    `items` is drawn from on a thread of its own, so a camera that waits for its next frame delays no result.
    """
    coming: queue.Queue[Future[Loaded] | BaseException | None] = queue.Queue(FRAMES_AHEAD)
    stopped, decoders = threading.Event(), ThreadPoolExecutor(DECODERS)

    def draw() -> None:
        end = None
        try:
            for item in items:
                coming.put(decoders.submit(load, item))
                if stopped.is_set():
                    return
        except BaseException as error:  # Raised again where the frames are used.
            end = error
        coming.put(end)

    threading.Thread(target=draw, daemon=True).start()
    try:
        while (entry := coming.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry
    finally:
        stopped.set()
        decoders.shutdown(wait=False, cancel_futures=True)
        with suppress(queue.Empty):
            while True:
                coming.get_nowait()
