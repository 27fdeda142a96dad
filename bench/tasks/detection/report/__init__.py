"""A board of detectors in the report: its tables, its advice to a mill, and its figures."""
