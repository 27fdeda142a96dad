"""Masks as labels: each connected defect becomes a box."""
