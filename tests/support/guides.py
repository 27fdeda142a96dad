"""The code that the manual shows, so that tests run what readers copy."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def write_guide_files(folder, page="adding-a-model.md"):
    """Each block that follows a file's name, as that file."""
    text = (DOCS / page).read_text(encoding="utf-8")
    (folder / "adapters").mkdir(exist_ok=True)
    for name, block in re.findall(r"^`(adapters/[\w.]+)`:\n\n```\w+\n(.*?)^```", text, re.S | re.M):
        (folder / name).write_text(block)


def commands_of(page):
    """The arguments of each `bench` command in its code blocks."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return [shlex.split(line, comments=True) for line in re.findall(r"^(?:\$ )?bench (.*)", text, re.M)]


def python_of(page):
    names = {}
    exec(
        re.search(r"^```python\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.S | re.M)[1], names
    )
    return names
