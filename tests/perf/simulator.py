"""Seconds to draw and store a simulated frame, and to read it back: python -m tests.perf.simulator"""

import os
import tempfile
import time

from bench.datasets import strip_sim

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCH_CACHE"] = folder
        start = time.perf_counter()
        data = strip_sim.load("quick")
        drawn = time.perf_counter()
        samples = data.train + data.val + data.test
        for sample in samples:
            sample.read()
        read = time.perf_counter()
    print(f"{len(samples)} frames: {(drawn - start) / len(samples):.3f} s each to draw and store, ", end="")
    print(f"{1000 * (read - drawn) / len(samples):.1f} ms each to read")
