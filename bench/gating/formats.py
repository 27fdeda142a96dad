"""The gate's outcome for a terminal, a pull request, a CI server and a script."""

import re
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from pydantic import TypeAdapter

from bench.core.escaping import markdown_bullets, markdown_text, one_line
from bench.core.privacy import portable
from bench.gating.result import GateResult

STATUSES = ("passed", "failed", "error")
LABELS = {"passed": "pass", "failed": "FAIL", "skipped": "skip"}
OURS = re.compile(rb'<\?xml[^>]*>\s*<testsuites name="bench gate"')


def as_text(outcome: GateResult) -> str:
    lines = []
    for row in outcome.rows:
        width = max(len(check.name) for check in row.checks)
        lines.append(row.title)
        lines += [f"  {LABELS[check.status]}  {check.name:{width}}  {check.detail}" for check in row.checks]
        lines += [*(f"  {note}" for note in row.notes), ""]
    return "\n".join(map(one_line, [*lines, *outcome.notes, outcome.verdict]))


def as_markdown(outcome: GateResult) -> str:
    outcome = _shareable(outcome)
    parts = [f"## {outcome.verdict}", markdown_bullets(outcome.errors)]
    for row in outcome.rows:
        table = ["| result | check | baseline to new |", "| :--- | :--- | :--- |"]
        for check in row.checks:
            label = "**FAIL**" if check.status == "failed" else LABELS[check.status]
            table.append(f"| {label} | {markdown_text(check.name)} | {markdown_text(check.detail)} |")
        parts += [f"### {markdown_text(row.title)}", "\n".join(table), markdown_bullets(row.notes)]
    return "\n\n".join(filter(None, [*parts, *map(markdown_text, outcome.notes)])) + "\n"


def as_junit(outcome: GateResult) -> str:
    outcome = _shareable(outcome)
    root = ElementTree.Element("testsuites", name="bench gate")
    for row in outcome.rows:
        tags = {"passed": "system-out", "failed": "failure", "skipped": "skipped"}
        _add_suite(root, row.title, [(check.name, tags[check.status], check.detail) for check in row.checks])
    if outcome.errors:
        cases = [(f"problem {number}", "error", error) for number, error in enumerate(outcome.errors, 1)]
        _add_suite(root, "comparability", cases)
    _count(root)
    del root.attrib["skipped"]  # Jenkins' schema allows it on a suite only.
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode() + "\n"


def as_json(outcome: GateResult) -> dict[str, Any]:
    return {"status": STATUSES[outcome.exit_code], **asdict(outcome)}


def _shareable(outcome: GateResult) -> GateResult:
    """These files end up in pull requests."""
    return TypeAdapter(GateResult).validate_python(portable(asdict(outcome)))


def _add_suite(root: ElementTree.Element, title: str, cases: list[tuple[str, str, str]]) -> None:
    suite = ElementTree.SubElement(root, "testsuite", name=one_line(title))
    for name, tag, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=one_line(title), name=one_line(name))
        attributes = {} if tag == "system-out" else {"message": one_line(message)}
        ElementTree.SubElement(case, tag, attributes).text = one_line(message)
    _count(suite)


def _count(element: ElementTree.Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
