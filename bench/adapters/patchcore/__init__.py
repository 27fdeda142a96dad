"""PatchCore (Roth et al., 2022): a memory of good patches, and the distance to the nearest of them."""
