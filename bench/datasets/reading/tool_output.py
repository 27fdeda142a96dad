"""Folders that a trainer or a detector has written into a data set. What they hold is not data."""

import re
from dataclasses import replace

from bench.datasets.problems import Problems
from bench.datasets.reading.listing import Listing, base_name, folder_of

OUTPUT_FOLDER = re.compile(
    r"(?:^|/)(?:runs(?=/(?:detect|segment|obb|pose|classify|(?:predict|exp)\d*|(?:train|val|test)(?=/exp))/)"
    r"|predict(?:ions?|ed)?[-_]?\d*|preds|work_dirs|wandb|mlruns|lightning_logs)(?=/)",
    re.IGNORECASE,
)
# What Ultralytics, YOLOv5 and `bench run` leave in the folder of each run.
RUN_FILES = ("args.yaml", "opt.yaml", "record.json")


def without_tool_output(listing: Listing, problems: Problems) -> Listing:
    runs = {folder_of(file) for file in listing.label_like if base_name(file) in RUN_FILES} - {""}
    outputs = {}
    for folder in {*map(folder_of, listing.images), *map(folder_of, listing.label_like)}:
        steps = folder.split("/")
        parents = ("/".join(steps[:count]) for count in range(1, len(steps) + 1))
        if found := OUTPUT_FOLDER.search(f"{folder}/"):
            outputs[folder] = folder[: found.end()]
        elif run := next(filter(runs.__contains__, parents), None):
            outputs[folder] = run

    def kept(files: list[str]) -> list[str]:
        return [file for file in files if folder_of(file) not in outputs]

    if not outputs or not kept(listing.images):
        return listing
    for folder in sorted(set(outputs.values())):
        message = (
            "left out, as the output of a trainer or a detector. If it is data, move it to another folder."
        )
        problems.warn("tool_output", f"{listing.show(folder)}: {message}")
    return replace(
        listing, images=kept(listing.images), others=kept(listing.others), label_like=kept(listing.label_like)
    )
