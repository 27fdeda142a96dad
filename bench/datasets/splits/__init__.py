"""Which images belong together, and which of them are for training, validation and the test."""
