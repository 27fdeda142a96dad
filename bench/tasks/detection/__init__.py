"""The detection task: boxes, scored by average precision."""
