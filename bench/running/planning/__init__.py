"""From a command to jobs: their settings, and the keys by which they are known."""
