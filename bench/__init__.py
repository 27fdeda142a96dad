"""A benchmark and leaderboard for surface-defect detection on steel."""
