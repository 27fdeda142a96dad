"""Scores in a mill's units. Rows of a frame run along the strip; frames are taken to abut."""

from bench.scoring.table import MatchTable

MM_PER_METRE = 1000


def strip_km(table: MatchTable, mm_per_pixel: tuple[float, float]) -> float:
    """The length of strip in the table's images."""
    return float(table.images.height.sum()) * mm_per_pixel[0] / MM_PER_METRE / 1000


def false_alarms_per_km(table: MatchTable, false_alarms: int, mm_per_pixel: tuple[float, float]) -> float:
    return false_alarms / strip_km(table, mm_per_pixel)


def line_speed(table: MatchTable, p99_ms: float, mm_per_pixel: tuple[float, float]) -> float:
    """Metres a second at which one camera's frames arrive as fast as 99 in 100 are inspected."""
    frame_metres = float(table.images.height.mean()) * mm_per_pixel[0] / MM_PER_METRE
    return frame_metres / (p99_ms / 1000)
