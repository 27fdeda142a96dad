"""Errors that are the user's to mend. The command line prints them without a traceback and exits 2."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_NAMES_LISTED = 20
OPENCV_NEEDS = ("libGL.so", "libglib-2.0.so", "libgthread-2.0.so", "libxcb.so")


class BadInput(Exception):
    """Its message names the cause and, where there is one, the fix."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> BadInput:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(valid)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    message = f"Unknown {kind} '{name}'."
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5):
        message += f" Did you mean '{by_lower_case[nearest[0]]}'?"
    if 0 < len(names) <= MOST_NAMES_LISTED:
        message += f" Valid: {', '.join(names)}."
    return BadInput(message)


def explain(error: BaseException) -> str | None:
    """The message for an error that is the user's to mend, or None for a fault in the code."""
    if isinstance(error, BadInput):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error)
    if isinstance(error, ImportError) and any(library in str(error) for library in OPENCV_NEEDS):
        return (
            f"OpenCV needs a system library that this machine lacks ({error}). "
            "Run `apt-get install libgl1 libglib2.0-0` or, without root, "
            "`pip install --force-reinstall --no-deps opencv-python-headless`."
        )
    return None
