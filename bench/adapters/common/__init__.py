"""What the built-in detectors share: fitting through the one loop, tiling, and suppression."""
