"""Skipping sound steel: a tiny network picks the parts of an image that a detector sees."""
