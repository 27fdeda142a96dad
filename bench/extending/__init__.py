"""Help for those who add a model: a working start, and the test of the adapter's contract."""
