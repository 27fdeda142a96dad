"""Runs the static parts of any adapter on the fastest runtime that keeps its accuracy."""
