"""A seeded simulator of hot-rolled strip under a line-scan camera."""

from bench.datasets.strip_sim.frames import content, draw_frame, load

__all__ = ["content", "draw_frame", "load"]
