"""Each task owns its logic, and is found by name in the registry."""
