"""The code that made a result. It is recorded, and is no part of a run's keys."""

import json
import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from typing import Any

from bench.core.folders import APPLICATION, PACKAGE
from bench.core.hashing import hash_file, hash_value

DESCRIBE = ("git", "--no-optional-locks", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*")


def provenance() -> dict[str, Any]:
    """Fields of the record. The versions are those of the libraries that this process has loaded."""
    versions = {"python": platform.python_version()}
    with suppress(metadata.PackageNotFoundError):
        versions[APPLICATION] = metadata.version(APPLICATION)
    for name in sorted(sys.modules.keys() - sys.stdlib_module_names):
        version = getattr(sys.modules[name], "__dict__", {}).get("__version__")
        if name.isidentifier() and isinstance(version, str):
            versions[name] = str(version)
    source = hash_value([hash_file(path) for path in sorted(PACKAGE.rglob("*.py"))])
    return {"versions": versions, "source_hash": source, "commit": _commit()}


def _commit() -> str | None:
    """The commit of steel-bench itself: of its checkout, or the one that pip installed from git."""
    if (PACKAGE.parent / ".git").exists():
        with suppress(FileNotFoundError):
            return (
                subprocess.run(DESCRIBE, cwd=PACKAGE, capture_output=True, text=True).stdout.strip() or None
            )
    for distribution in metadata.distributions(name=APPLICATION):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None
