"""Detectors built from Ultralytics (AGPL-3.0)."""
