import pytest
from typer.testing import CliRunner

from bench.cli import app


@pytest.fixture(scope="session")
def report():
    """Runs `bench report` on a folder, and checks its exit code."""

    def invoke(results, *options, code=0):
        result = CliRunner().invoke(app, ["report", "--results", str(results), *map(str, options)])
        assert result.exit_code == code, result.exception or result.output
        return result

    return invoke
