"""`bench predict` with a detector: boxes, pictures and coil maps."""
