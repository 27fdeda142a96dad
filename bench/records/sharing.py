"""A record as others may see it."""

import re

from bench.core.images import IMAGE_SUFFIXES
from bench.core.privacy import portable
from bench.records.commands import repeating_command
from bench.records.schema import Record
from bench.records.scored_data import is_public

FREE_TEXT = {"dataset", "about", "settings", "overrides", "failure"}
IMAGE_NAME = re.compile(
    rf"(?<![^\s\"'(])[^\s\"'(]+({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b", re.IGNORECASE
)


def shareable(record: Record, image_names: bool) -> Record:
    """Without this machine's paths and, unless they are asked for, the names of the user's images."""
    fields = portable(record.model_dump(include=FREE_TEXT))
    if record.failure and not (image_names or is_public(record.dataset)):
        fields["failure"] = {"cause": IMAGE_NAME.sub("<image>", fields["failure"]["cause"])}
    return Record.model_validate(dict(record) | fields | {"command": repeating_command(record)})
