"""A module for each output format. They lay out tables and compute nothing."""
