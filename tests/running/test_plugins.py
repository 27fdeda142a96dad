import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bench.cli import app

BUILD = "import sys; from setuptools import build_meta; build_meta.build_wheel(sys.argv[1])"


@pytest.fixture
def site(tmp_path, project):
    """The example plug-in, built into a wheel and unpacked where Python finds it."""
    source = shutil.copytree(Path(__file__).parent.parent / "plugin", tmp_path / "source")
    subprocess.run([sys.executable, "-c", BUILD, tmp_path], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site-packages", "zip")
    sys.path.append(str(tmp_path / "site-packages"))
    return tmp_path / "site-packages"


def test_a_plug_in_runs_beside_broken_ones(project, site):
    (site / "angry").mkdir()
    (site / "angry/__init__.py").write_text("raise RuntimeError('no licence server')")
    (site / "angry-1.dist-info").mkdir()
    (site / "angry-1.dist-info/METADATA").write_text("Name: angry\nVersion: 1\n")
    (site / "angry-1.dist-info/entry_points.txt").write_text(
        "[steel_bench.adapters]\nangry = angry.cards\nabsent = not_installed\nodd = 1 2\n"
    )
    (project.folder / "adapters/torn.toml").write_text("title = ")

    listed = CliRunner().invoke(app, ["list", "models", "--json"])
    shown = project.run("--models", "outlier")

    origins = {row["name"]: row["origin"] for row in json.loads(listed.stdout)}
    assert (origins["outlier"], origins["toy"], origins["scfpn"]) == ("example", "./adapters", "built-in")
    assert all(
        words in listed.stderr for words in ("no licence server", "not_installed", "'odd'", "torn.toml")
    )
    assert "steel_bench_example" not in sys.modules
    assert shown.exit_code == 0
    assert project.records()[0].metrics["map50"] > 0.9
    assert "torn.toml is not valid TOML" in project.run("--models", "torn").stderr
