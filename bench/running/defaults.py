"""Defaults that the command line shows without loading the rest."""

PATIENCE_SECONDS = 600.0
