"""The CI gate: new results against a baseline."""
