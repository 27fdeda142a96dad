"""`bench line`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.output import FilesOption, JsonOption, console, plain_table, print_json
from bench.cli.predict import CheckOption, DeviceOption, RunArgument, bad_frames, parse_scale, tell
from bench.core.escaping import one_line


def line(
    run: RunArgument,
    speed: Annotated[float, typer.Option(metavar="M_PER_S", help="The line's speed, in metres a second.")],
    false_alarms_per_km: Annotated[
        float, typer.Option(metavar="N", help="The most that the mill allows, of all classes together.")
    ],
    clean: Annotated[Path | None, typer.Option(metavar="DIR", help="Your frames of sound strip.")] = None,
    km: Annotated[
        float | None,
        typer.Option("--km", metavar="KM", help="Simulate this much. [default: what the budget takes]"),
    ] = None,
    recall: Annotated[
        float | None, typer.Option(metavar="R", help="The least share of defects to find, such as 0.8.")
    ] = None,
    mm_per_pixel: Annotated[
        str | None, typer.Option(metavar="ALONGxACROSS", help="Of the clean frames. [default: the run's]")
    ] = None,
    one_coil: Annotated[
        bool, typer.Option("--one-coil", help="The frames are one coil's, however they are named.")
    ] = False,
    check_frames: CheckOption = True,
    save: Annotated[
        bool | None,
        typer.Option(help="Make the thresholds the run's. [default: unless its own have better evidence]"),
    ] = None,
    device: DeviceOption = "auto",
    files: FilesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Can this run watch a line? Set its thresholds for a budget of false alarms, check them, and time it."""
    from bench.core.assignments import parse_assignments
    from bench.predicting.line import LineQuestion, ask

    scale, folder = parse_scale(mm_per_pixel), clean and clean.expanduser()
    question = LineQuestion(
        speed, false_alarms_per_km, recall, folder, km, scale, one_coil, check_frames, save
    )
    result = ask(run.expanduser(), question, device, parse_assignments(files or ()), tell)
    if as_json:
        print_json(result)
        return
    out = console()
    for sentence in (_verdict(result), *_findings(result)):
        out.print(one_line(sentence), soft_wrap=True)
    out.print(_table(result))
    stored = ["The thresholds are now the run's: the report, predict, export and bench.load use them."]
    for note in (*result["notes"], *stored * result["stored"]):
        out.print(one_line(note), soft_wrap=True)


def _verdict(result: dict[str, Any]) -> str:
    from bench.scoring.alarm_budget import length_needed

    checks, where = result["checks"], " on simulated strip" * result["simulated_strip"]
    budget = f"{result['budget_per_km']:g} false alarms per km"
    if result["meets"]:
        return f"Yes{where}: {result['model']} holds to {budget} at {result['speed']:g} m/s."
    if result["meets"] is False:
        faults = {
            "false_alarms": f"exceeds {budget}{where}",
            "speed": f"is too slow for {result['speed']:g} m/s on this machine",
            "recall": f"finds too few defects within {budget}{where}",
        }
        return (
            f"No: {result['model']} {', and '.join(faults[key] for key in checks if checks[key] is False)}."
        )
    if result["simulated_strip"] and not result["simulated_training"]:
        needed = length_needed(result["budget_per_km"])
        return f"Simulated strip cannot show it; bring {needed:g} km of your own with --clean."
    if result["km_needed"]:
        return f"This much strip cannot show it; bring {result['km_needed']:g} km."
    return "The test split holds too few defects to show this recall; label more."


def _findings(result: dict[str, Any]) -> Iterator[str]:
    kind = "simulated" if result["simulated_strip"] else "clean"
    yield (
        f"Strip: {result['km']:.3g} km, in {result['frames']:,} {kind} frames{bad_frames(result)}. "
        f"{result['km_checked']:.3g} km checked the thresholds that the rest set."
    )
    if result["km_needed"] and result["meets"] is False:
        undecided = "false alarms" if result["checks"]["false_alarms"] is None else "recall"
        yield f"This much strip cannot show the {undecided}; bring {result['km_needed']:g} km."
    machine = result["hardware"]
    count, unit = (
        (result["gpus_needed"], "GPU") if machine["accelerator"] else (result["cores_needed"], "core")
    )
    used = machine["accelerator"] or f"{machine['threads']} core{'s' * (machine['threads'] != 1)}"
    yield (
        f"Speed: {result['metres_per_second']:,.2f} m/s from files to alarms, "
        f"on {used} ({result['runtime']}). "
        f"{result['speed']:g} m/s takes {count:,} such {unit}{'s' * (count != 1)} for each camera."
    )


def _table(result: dict[str, Any]) -> Any:
    sides = [result, *filter(None, [result["rescored"]])]
    headings = ["threshold", "value [95% interval]", "re-scored by period, as in predict"]
    table = plain_table([""], headings[: 1 + len(sides)])
    table.add_row("false alarms per km", "", *(_span(side, "false_alarms_per_km") for side in sides))
    table.add_row("recall (%)", "", *(_span(side, "recall", 100) for side in sides))
    for name, threshold in result["thresholds"].items():
        recalls = (_span(side["recall_by_class"][name], "recall", 100) for side in sides)
        table.add_row(f"  {one_line(name)}", f"{threshold:.3f}", *recalls)
    return table


def _span(figures: dict[str, Any], key: str, factor: float = 1) -> str:
    if figures[key] is None:
        return "-"
    value, low, high = (f"{factor * figures[key + end]:,.1f}" for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"
