"""The process that the driver starts for a job. It forks the worker, and sees that none outlives the driver.

The driver holds the other end of our standard input, which closes however the driver dies. A thread in the
worker could not act on that while a framework hangs in native code, so this small process does.
"""

import os
import signal
import sys
import threading
from pathlib import Path

from bench.running.worker.signals import SHOW_STACK, SIGNALLED


def main() -> None:
    folder, events = Path(sys.argv[1]), int(sys.argv[2])
    signal.signal(SHOW_STACK, signal.SIG_IGN)
    lifeline = os.dup(0)
    worker = os.fork()
    # The worker watches too, since Ray kills this process, its own child, when a node goes down.
    threading.Thread(target=_end_with_driver, args=[lifeline], daemon=True).start()
    if worker == 0:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        from bench.running.worker.run_job import work

        work(folder, events)
        os._exit(0)  # Frameworks take seconds to shut down, or leave threads that never end.
    code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    os._exit(code if code >= 0 else SIGNALLED - code)


def _end_with_driver(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(os.getpgrp(), signal.SIGKILL)


if __name__ == "__main__":
    main()
