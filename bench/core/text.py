"""Reading users' text files, and comparing the names in them."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from bench.core.errors import BadInput

MOST_TEXT_BYTES = 512 << 20
# In a number it matters: the classes 1.1, 11 and -11 are three.
PUNCTUATION = re.compile(r"(?P<number>(?:(?<=\d)[\s_\-.:/]+|^-)(?=\d))|[\s_\-.:/()\[\]]")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_TEXT_BYTES:
            raise BadInput(f"{path}: the file is larger than the limit of {MOST_TEXT_BYTES >> 20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: cannot be read ({error.strerror}).") from None


def read_text(path: Path) -> str:
    content = read_bytes(path)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"{path}, line {line}: the text's encoding is not UTF-8. "
            "Save the file as UTF-8 (in a spreadsheet: 'CSV UTF-8')."
        ) from None


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return PUNCTUATION.sub(lambda found: "." if found["number"] else "", folded) or folded


def printable(name: str) -> str:
    """A file name may hold bytes that are no text, as when a zip from another locale is unpacked."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
