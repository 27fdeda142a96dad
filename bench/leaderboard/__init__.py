"""Runs become rows, rows become boards, and no difference is claimed that noise could explain."""
