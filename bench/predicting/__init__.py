"""Applying a trained run to new images."""
