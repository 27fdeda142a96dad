"""Detectors built from MMDetection."""
