"""From a suite and model cards to jobs, and from each job, in its own process, to a record."""
