"""What is wrong with a data set. An error stops a run; a warning says what was done about it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from bench.core.errors import BadInput
from bench.core.text import printable


class Problem(NamedTuple):
    severity: Literal["error", "warning"]
    kind: str
    message: str
    """Starts with the file and line, where there is one."""


class Problems(list[Problem]):
    def error(self, kind: str, message: str) -> None:
        self.append(Problem("error", kind, printable(message)))

    def warn(self, kind: str, message: str) -> None:
        self.append(Problem("warning", kind, printable(message)))

    @contextmanager
    def collecting(self, kind: str) -> Iterator[None]:
        """Records a `BadInput` and goes on, so that one check lists every fault."""
        try:
            yield
        except BadInput as error:
            self.error(kind, str(error))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self if problem.severity == "error"]

    def by_kind(self) -> list[list[Problem]]:
        """Errors first."""
        kinds = defaultdict(list)
        for problem in self:
            kinds[problem.severity, problem.kind].append(problem)
        return [kinds[key] for key in sorted(kinds)]
