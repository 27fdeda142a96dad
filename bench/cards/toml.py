"""Reading a TOML card into a pydantic model, with errors that name the file and the key."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bench.core.errors import BadInput, unknown

LARGEST_CARD = 1_000_000
"""Bytes."""


def read_card[Card: BaseModel](path: Path, model: type[Card], **known: Any) -> Card:
    """`known` holds the fields that come from the card's place, such as its name, not from its text."""
    if path.stat().st_size > LARGEST_CARD:
        raise BadInput(f"{path} is too large for a card: the limit is {LARGEST_CARD:,} bytes.")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply for a card.") from None
    for key in content.keys() & known.keys():
        if content[key] != known[key]:
            raise BadInput(f"{path}: remove '{key}'. It follows from the file's name and place.")
    try:
        return model.model_validate(content | known, context={"folder": path.parent})
    except ValidationError as error:
        raise BadInput(
            f"{path}: {describe_invalid(error, model.model_fields.keys() - known.keys())}"
        ) from None


def describe_invalid(error: ValidationError, keys: set[str]) -> str:
    """One sentence on the first fault. A misspelt key comes first, since it also makes one go missing."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    # pydantic adds the name of the member of a union that failed, which means nothing to a card's author.
    place = ".".join(part for part in map(str, fault["loc"]) if not re.match(r"constrained-|\w+\[", part))
    if fault["type"] == "extra_forbidden":
        return str(unknown("key", place, keys if len(fault["loc"]) == 1 else ()))
    if fault["type"] == "missing":
        return f"'{place}' is missing."
    if fault["type"] == "value_error":
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    else:
        reason = f"{fault['msg']}, not {fault['input']!r}"
    return f"'{place}': {reason}." if place else f"{reason}."
