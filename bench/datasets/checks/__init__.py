"""What `bench data check` finds and draws, and the checks that a split must pass before a run."""
