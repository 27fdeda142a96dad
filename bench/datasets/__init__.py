"""Readers, checks, fetching and the simulators."""
