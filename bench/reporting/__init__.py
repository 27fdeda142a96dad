"""Presents a leaderboard: one set of tables, as a page, Markdown, LaTeX, CSV, JSON or in the terminal."""

FALSE_ALARMS_PER_IMAGE = 0.1
