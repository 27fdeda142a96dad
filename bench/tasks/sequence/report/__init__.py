"""A board of strip classifiers in the report."""
