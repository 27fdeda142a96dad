import csv
import io
import json
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from bench.records.schema import DataSummary, ModelSummary
from bench.records.store import read_runs
from bench.reporting.terminal import print_boards
from tests.support.made_up_runs import detector_run, failed_run

NAMES = ["<script>", "=1+1", "a_b&c", "[bold]x|y[/bold]", r"*\input{z}* $5% #~^`", "[1] :smile:"]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    results = tmp_path_factory.mktemp("plain")
    for seed in (0, 1):
        detector_run(results, "fpn", 0.5, seed=seed, ms=10 + seed)
    detector_run(results, "cfpn", 0.9, ms=20)
    failed_run(results, "ssd", "Out of memory.")
    return results


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    results = tmp_path_factory.mktemp("awkward")
    shared = {"suite": "my_suite&", "classes": NAMES, "dataset": DataSummary(name=NAMES[0], note=NAMES[4])}
    for number, name in enumerate(NAMES):
        about = ModelSummary(title=name, backbone=name, note=name)
        detector_run(results, name, 0.4 + number / 10, about=about, **shared)
    failed_run(results, "broken", "first line\nsecond \x1b[31mline", **shared)
    return results


def test_json_has_the_documented_keys_and_means_over_seeds(plain, report):
    cfpn, fpn, ssd = json.loads(report(plain, "--json").stdout)
    seeds = [run.record.metrics for run in read_runs(plain)[0] if run.record.model == "fpn"]
    expected = {"suite": "neu_det", "dataset": "neu_det", "profile": "quick", "model": "fpn", "status": "ok"}
    assert fpn.items() >= (expected | {"seeds": [0, 1], "latency_ms": 10.5, "train_seconds": 60}).items()
    assert fpn["map50"] == pytest.approx(sum(metrics["map50"] for metrics in seeds) / 2)
    assert fpn["ap50"]["patches"] == pytest.approx(sum(metrics["ap50"]["patches"] for metrics in seeds) / 2)
    assert fpn["low"] < fpn["map50"] < fpn["high"]
    assert fpn["published"]["map50"] == 0.773
    assert [claim["baseline"] for claim in cfpn["claims"]] == ["fpn"]
    assert (ssd["status"], ssd["map50"], ssd["cause"]) == ("failed", None, "Out of memory.")


def test_every_format_gives_the_same_score(plain, report):
    best = json.loads(report(plain, "--json").stdout)[0]
    value, low, high = (f"{100 * best[key]:.1f}" for key in ("map50", "low", "high"))
    assert f"{value} [{low}, {high}]" in report(plain).stdout
    assert f"**{value}** [{low}, {high}]" in report(plain, "--markdown").stdout
    assert rf"\textbf{{{value}}} {{\scriptsize [{low}, {high}]}}" in report(plain, "--latex").stdout
    first, *others = csv.DictReader(io.StringIO(report(plain, "--csv").stdout))
    assert (first["table"], first["model"], first["published"]) == ("leaderboard", "cfpn", "False")
    assert (float(first["map50"]), float(first["map50_low"])) == (best["map50"], best["low"])
    assert {line["table"] for line in others} == {
        "leaderboard",
        "failures",
        "verdicts",
        "claims",
        "mill",
        "runs",
    }


def test_names_stay_text_in_markdown(awkward, report):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(report(awkward, "--markdown").stdout)
    pieces = [child for token in tokens for child in token.children or []]
    assert {piece.type for piece in pieces} <= {"text", "strong_open", "strong_close", "em_open", "em_close"}
    assert {piece.content for piece in pieces} >= set(NAMES)


def test_names_stay_text_in_csv(awkward, report):
    rows = list(csv.reader(io.StringIO(report(awkward, "--csv").stdout)))
    cells = {cell for row in rows for cell in row}
    assert len(set(map(len, rows))) == 1
    assert cells >= {"<script>", "'=1+1", "a_b&c"}
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_names_stay_text_in_the_terminal_and_json(awkward, report):
    text = report(awkward).stdout
    assert all(name in text for name in NAMES) and "\x1b" not in text
    assert {row["model"] for row in json.loads(report(awkward, "--json").stdout)} >= set(NAMES)


def test_names_are_escaped_in_latex(awkward, report):
    text = report(awkward, "--latex").stdout
    assert r"a\_b\&c" in text and r"\textless{}script\textgreater{}" in text and r"\input" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("results", ["plain", "awkward"])
def test_latex_compiles(results, request, report, tmp_path):
    report(request.getfixturevalue(results), "--out", tmp_path / "tables.tex")
    paper = (
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{tables}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize("width", [50, 80, 160])
def test_the_closing_table_of_a_run_fits_and_cuts_no_number(plain, width):
    console = Console(file=io.StringIO(), width=width)
    runs, _ = read_runs(plain)
    print_boards(runs, console)
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= width
    (metrics,) = (run.record.metrics for run in runs if run.record.model == "cfpn")
    assert {f"{100 * ap:.1f}" for ap in (*metrics["ap50"].values(), metrics["map"])} <= set(text.split())
    assert "Out of memory." in text and "Published" not in text
