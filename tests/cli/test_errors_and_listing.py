import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bench.cli import app
from bench.core.errors import BadInput
from bench.core.folders import PACKAGE

LOADED = """
import sys
from bench.cli import app
app(sys.argv[1:], standalone_mode=False)
print(sorted(sys.modules.keys() & {"torch", "numpy", "pandas", "cv2", "matplotlib"}))
"""


@pytest.mark.parametrize("arguments", [["--help"], ["list", "models"], ["list", "suites"]])
def test_quick_answers_import_nothing_heavy(arguments):
    shown = subprocess.check_output([sys.executable, "-c", LOADED, *arguments], cwd=PACKAGE.parent, text=True)

    assert shown.splitlines()[-1] == "[]"


@pytest.mark.parametrize(
    ("kind", "name"), [("models", "scfpn"), ("suites", "neu_det"), ("datasets", "deeppcb")]
)
def test_lists_as_a_table_and_as_json(kind, name):
    rows = json.loads(CliRunner().invoke(app, ["list", kind, "--json"]).stdout)

    assert name in [row["name"] for row in rows]
    assert len(CliRunner().invoke(app, ["list", kind]).stdout.splitlines()) > len(rows)


def listing_that_raises(monkeypatch, error):
    def fail():
        raise error

    monkeypatch.setattr("bench.cards.suites.suite_cards", fail)
    return CliRunner().invoke(app, ["list", "suites"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (BadInput("No [such] thing."), "Error: No [such] thing.\n"),
        (PermissionError(13, "Permission denied", "results"), "Error: Permission denied: results\n"),
        (ImportError("libGL.so.1: cannot open shared object file"), "apt-get install libgl1"),
    ],
)
def test_what_the_user_can_mend_is_one_message_and_exit_2(monkeypatch, error, message):
    shown = listing_that_raises(monkeypatch, error)

    assert (shown.exit_code, shown.stdout) == (2, "")
    assert message in shown.stderr


def test_a_fault_of_ours_keeps_its_traceback(monkeypatch):
    with pytest.raises(ImportError):
        listing_that_raises(monkeypatch, ImportError("cannot import name 'x'"))
