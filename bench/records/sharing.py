"""A record as others may see it."""

import re

from bench.core.images import IMAGE_SUFFIXES
from bench.core.privacy import portable
from bench.records.commands import repeating_command
from bench.records.schema import Record
from bench.records.scored_data import is_public

FREE_TEXT = {"dataset", "about", "settings", "overrides", "departures", "failure"}
NAMES_A_FILE = re.compile("|".join([r"[/\\]", *map(re.escape, IMAGE_SUFFIXES)]), re.IGNORECASE)
WITHHELD = "The cause names a file, so it is shown only in the run's own record, or with --images."


def shareable(record: Record, image_names: bool) -> Record:
    """Without this machine's paths and, unless they are asked for, the names of the user's images."""
    fields = portable(record.model_dump(include=FREE_TEXT))
    if record.failure and not (image_names or is_public(record.dataset)):
        cause = record.failure.cause
        fields["failure"] = {"cause": WITHHELD if NAMES_A_FILE.search(cause) else cause}
    return Record.model_validate(dict(record) | fields | {"command": repeating_command(record)})
