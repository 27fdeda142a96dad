"""Loading a detection data set: a named one, a user's, or the simulator that stands in for one."""

import sys
from collections.abc import Sequence

import numpy as np

from bench.cards.suites import SuiteCard
from bench.core.detection import SPLITS, DetectionData, Sample
from bench.core.errors import BadInput
from bench.core.text import name_key
from bench.datasets.checks.split_checks import NO_TRAINING_PART, report_split
from bench.datasets.locating import (
    SIMULATOR,
    Location,
    is_present,
    locate,
    locate_copy,
    named_card,
    shipped_card,
)
from bench.datasets.problems import Problems
from bench.datasets.progress import progress_bar
from bench.datasets.reading.boxes import Labelled
from bench.datasets.reading.labelled_images import Reading, read_dataset
from bench.datasets.splits.splitting import Split, split_dataset, without_omitted

MOST_ERRORS_SHOWN = 5
_told: set[str] = set()


def load_detection_data(suite: SuiteCard, data: str | None, profile: str, keep: bool = True) -> DetectionData:
    """The simulator stands in only when no data was given and none is at the data set's own place.

    `keep` holds a split that was made here through later edits of the data. It is for commands that train or
    record on the split: one that only looks must leave nothing that a later one would find.
    """
    if data is None and suite.simulator and not (suite.dataset and is_present(named_card(suite.dataset))):
        data = suite.simulator
    if data == SIMULATOR:
        return simulate(profile)
    source = suite.dataset if data is None else data
    if source is None:
        raise BadInput(f"The suite {suite.name} needs data: add --data PATH.")
    loaded = _load(locate_copy(data, suite.dataset), source, keep)
    if suite.focus_class and name_key(suite.focus_class) not in map(name_key, loaded.classes):
        _tell(
            f"The suite is about '{suite.focus_class}', but the classes are {', '.join(loaded.classes)}. "
            f'If one of them is meant, add to its dataset.toml: [classes] {suite.focus_class} = ["its name"]'
        )
    return loaded


def load_named_or_path(name_or_path: str, keep: bool = True) -> DetectionData:
    if name_or_path == SIMULATOR:
        return simulate("quick")
    return _load(locate(name_or_path), name_or_path, keep)


def require_training_part(data: DetectionData) -> None:
    if not data.train:
        raise BadInput(f"{data.name} has no training part: {NO_TRAINING_PART}")


def find_recorded_data(path: str, dataset: str, content: str) -> DetectionData | None:
    """The data at a path that the user names now, if it has the `content` hash that a record states.

    `dataset` is the record's name for it. It may choose one of our cards, and is never taken for a path.
    """
    for base in (card, None) if (card := shipped_card(dataset)) else (None,):
        data = _load(locate(path, base), path, keep=False)
        if data.content == content:
            return data
    return None


def box_arrays(boxes: Sequence[Labelled], classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    corners = np.array([corners for _, corners in boxes], np.float64).reshape(-1, 4)
    return corners, np.array([classes.index(name) for name, _ in boxes], np.int64)


def stop_on_errors(problems: Problems, advice: str = "") -> None:
    if errors := problems.errors:
        lines = [error.message for error in errors[:MOST_ERRORS_SHOWN]]
        if len(errors) > len(lines):
            lines.append(f"... and {len(errors) - len(lines):,} more. {advice}".strip())
        raise BadInput("\n".join(lines))


def tell_warnings(problems: Problems) -> None:
    for first, *others in problems.by_kind():
        _tell(first.message + (f" ({len(others):,} more like it)" if others else ""))


def _tell(warning: str) -> None:
    if warning not in _told:
        _told.add(warning)
        print(f"Warning: {warning}", file=sys.stderr)


def simulate(profile: str) -> DetectionData:
    from bench.datasets import strip_sim

    with progress_bar(f"Drawing {SIMULATOR}") as progress:
        return strip_sim.load(profile, progress)


def _load(location: Location, source: str, keep: bool) -> DetectionData:
    advice = f"See them all with: bench data check {source}"
    reading = without_omitted(read_dataset(location))
    stop_on_errors(reading.problems, advice)
    split = split_dataset(reading, store=keep)
    report_split(reading, split)
    stop_on_errors(reading.problems, advice)
    # The flaws of a faithful copy of a named set are known, and are not the user's to mend.
    if not reading.copy_of:
        tell_warnings(reading.problems)
    return assemble(reading, split)


def assemble(reading: Reading, split: Split) -> DetectionData:
    root = reading.root.absolute()
    samples: dict[str, list[Sample]] = {part: [] for part in SPLITS}
    for item, part, group, place in zip(
        reading.items, split.parts, split.groups, split.positions, strict=True
    ):
        boxes, labels = box_arrays(item.boxes, reading.classes)
        sample = Sample(
            name=item.name,
            path=root / item.file,
            width=item.facts.width,
            height=item.facts.height,
            boxes=boxes,
            labels=labels,
            group=group,
            channels=reading.channels,
            window=reading.window,
            coil=place.coil,
            frame=place.frame,
            digest=item.facts.pixels,
        )
        samples[part].append(sample)
    card = reading.card
    altered = card.content and card.content != reading.content
    return DetectionData(
        name=card.name,
        classes=reading.classes,
        train=tuple(samples["train"]),
        val=tuple(samples["val"]),
        test=tuple(samples["test"]),
        content=reading.content,
        channels=reading.channels,
        mm_per_pixel=card.mm_per_pixel,
        note=f"This copy differs from the published {card.name}." if altered else card.note,
    )
