"""`bench score`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bench.cli.output import JsonOption, console, plain_table, print_json

if TYPE_CHECKING:
    from bench.tasks.detection.outside_predictions import Submission


def score(
    predictions: Annotated[
        Path,
        typer.Argument(metavar="PREDICTIONS", help="COCO results (.json), a CSV, or a folder of YOLO files."),
    ],
    suite: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Score on this suite's test split.")
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="A COCO truth file, scored whole, or a data set's test split."),
    ] = None,
    ids: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The COCO file, data.yaml or export that gives their numbers."),
    ] = None,
    record: Annotated[
        str | None, typer.Option(metavar="NAME", help="Enter them as a row of this name.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")] = Path("results"),
    profile: Annotated[
        str, typer.Option(metavar="P", help="The board to join, and the size of simulated data.")
    ] = "quick",
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="Records of one name with different seeds form one row.")
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Score predictions that were made anywhere."""
    from bench.core.privacy import portable
    from bench.records.scored_data import check_results_outside
    from bench.tasks.detection.imported_runs import enter
    from bench.tasks.detection.outside_predictions import score_file

    if record is not None:
        check_results_outside(out.expanduser(), data)
    submission = score_file(
        predictions.expanduser(), suite, data, ids and ids.expanduser(), profile, keep=record is not None
    )
    metrics = _without_unused_classes(submission.metrics)
    notes = list(submission.notes)
    if record is not None:
        options = {
            "suite": suite,
            "data": data,
            "ids": ids,
            "profile": profile,
            "seed": seed,
            "record": record,
        }
        given = [f"--{name}={portable(str(value))}" for name, value in options.items() if value]
        command = shlex.join(["bench", "score", portable(str(predictions)), *given])
        run = enter(submission, record, seed, out.expanduser(), command)
        notes.append(f"Recorded in {run.folder}, as imported and untimed.")
    if as_json:
        print_json(metrics | {"dataset": submission.data.name, "simulated": submission.data.simulated})
    else:
        _show(submission, metrics)
    for note in notes:
        typer.echo(note, err=True)


def _without_unused_classes(metrics: dict[str, Any]) -> dict[str, Any]:
    """An export's parent category has neither true boxes nor predictions, and would only be clutter."""
    unused = {name for name, alarms in metrics["absent_class_alarms"].items() if not alarms}
    return {
        key: {name: item for name, item in value.items() if name not in unused}
        if isinstance(value, dict)
        else value
        for key, value in metrics.items()
    }


def _show(submission: Submission, metrics: dict[str, Any]) -> None:
    from bench.core.escaping import one_line
    from bench.leaderboard.statistics import Estimate, interval
    from bench.leaderboard.wording import bounds, points
    from bench.scoring.bootstrap import bootstrap_detections
    from bench.scoring.protocol import COCO_IOUS, SIZES, iou_name

    data, test, shown = submission.data, submission.test, console()
    intervals = {name: interval(Estimate([one])) for name, one in bootstrap_detections(test).items()}
    columns = {"AP50:95": "ap"} | {
        f"AP{iou_name(iou)}": f"ap{iou_name(iou)}" for iou in test.ious[len(COCO_IOUS) :]
    }
    rates = ("precision", "recall") if "threshold" in metrics else ()
    table = plain_table(["class"], ["boxes", "AP50", "95% interval", *columns, *rates])
    for name, ap50 in metrics["ap50"].items():
        table.add_row(
            one_line(name),
            str(test.class_counts[test.classes.index(name)]),
            points(ap50),
            bounds(intervals[name]) if name in intervals else "",
            *(points(metrics[key][name]) for key in columns.values()),
            *(points(metrics["by_class"][name][rate]) for rate in rates),
        )
    means = [metrics[f"m{key}"] for key in columns.values()] + [metrics[rate] for rate in rates]
    overall = (points(metrics["map50"]), bounds(intervals[None]), *map(points, means))
    table.add_row("all (mAP)", str(metrics["boxes"]), *overall, style="bold")

    kind = " (simulated)" if data.simulated else ""
    shown.print(
        one_line(
            f"{data.name}{kind}: {metrics['images']:,} test images, {metrics['detections']:,} detections"
        )
    )
    shown.print(table)
    lines = [
        f"mAP50 by other rules: all-point {points(metrics['map50_all_point'])}, "
        f"11-point {points(metrics['map50_11_point'])}.",
        "mAP50 by size: " + ", ".join(f"{size} {points(metrics['map50_' + size])}" for size in SIZES) + ".",
        *(
            f"'{name}' has no true box: its AP is undefined, and its {alarms:,} detections are false alarms."
            for name, alarms in metrics["absent_class_alarms"].items()
        ),
        "Precision and recall are at the thresholds with the best F1 on the validation split."
        if rates
        else "",
        intervals[None].note,
        data.note,
    ]
    shown.print("\n".join(map(one_line, filter(None, lines))), soft_wrap=True)
