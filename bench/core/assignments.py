"""KEY=VALUE and lists of names, as users type them. Values are TOML or JSON, and anything else is text."""

import json
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from bench.core.errors import BadInput

WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    pairs = (_sides(one, "--set takes KEY=VALUE or MODEL.KEY=VALUE") for one in assignments)
    return {key: _value(text) for key, text in pairs}


def parse_grid(assignments: Iterable[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for key, text in (_sides(one, "--grid takes KEY=A,B,C") for one in assignments):
        grid.setdefault(key, []).extend(map(_value, split_at_commas(text)))
    return grid


def listed_names(texts: Iterable[str] | None) -> list[str]:
    """Each text may hold several names, parted by commas or spaces."""
    return ",".join(texts or ()).replace(",", " ").split()


def split_at_commas(text: str) -> list[str]:
    """Not at those inside brackets or quotes."""
    parts, depth, quote = [""], 0, ""
    for letter in text:
        if letter in "\"'" and quote in ("", letter):
            quote = "" if quote else letter
        elif not quote:
            depth += (letter in "[{") - (letter in "]}")
        if letter == "," and not depth and not quote:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def _sides(assignment: str, form: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not key or not equals:
        raise BadInput(f"{form}, not '{assignment}'.")
    return key, text


def _value(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, RecursionError):
        return json.loads(text)  # A record's command gives its tables so, since TOML has no null.
    return WORDS.get(text.lower(), text)
