"""Slips in a file of predictions that would give a low score in silence.

Each check reads a sample of the file in other ways, and refuses it if one of them fits the true boxes far
better. A weak detector fits badly however it is read, so it passes.
"""
