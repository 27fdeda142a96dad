"""anomalib's models, which need the extra of that name."""
