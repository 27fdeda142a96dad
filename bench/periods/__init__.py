"""Marks that recur along a coil, and the rolls that they point to."""
