"""Where workers run: on this machine's devices, or on a Ray cluster."""

PATIENCE_SECONDS = 600.0
