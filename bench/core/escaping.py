"""Keeping users' text as text in line-based output."""

import re
from collections.abc import Iterable

# An underscore inside a word, as in neu_det, is never emphasis.
MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def one_line(text: str) -> str:
    """Line breaks would end a table's row, and control characters would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))


def markdown_bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)
