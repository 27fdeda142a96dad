"""Predict-only adapters, for models that were trained elsewhere."""
