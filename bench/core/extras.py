"""The optional parts of the package, and the one message for any that is not installed."""

from importlib.util import find_spec

from bench.core.errors import BadInput


def require_extra(extra: str, needed_by: str) -> None:
    """Refuses with the command that installs an extra, if it is missing. Nothing is imported.

    Args:
        extra: Its name in pyproject.toml, such as `ray`.
        needed_by: The option or model that the user asked for, which starts the message.
    """
    if not find_spec(extra):
        raise BadInput(
            f"{needed_by} needs the extra '{extra}': pip install '.[{extra}]' in the steel-bench folder."
        )
