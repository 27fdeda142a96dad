"""Lists of card names, as users type them."""

from collections.abc import Iterable


def listed_names(texts: Iterable[str] | None) -> list[str]:
    """Each text may hold several names, parted by commas or spaces."""
    return ",".join(texts or ()).replace(",", " ").split()
