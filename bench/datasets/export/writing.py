"""Writing the images that our models see, with their labels, split and groups."""

import json
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import PIL.Image

from bench.cards.datasets import CARD_FILE, DatasetCard
from bench.cards.profiles import PROFILES
from bench.cards.suites import suite_card
from bench.core.detection import SPLITS, DetectionData, Sample
from bench.core.errors import unknown
from bench.core.tables import write_table
from bench.datasets.class_numbers import OwnClasses, own_classes
from bench.datasets.export.destination import check_destination, replacing
from bench.datasets.export.labels import WRITERS, Layout
from bench.datasets.export.names import COIL_PREFIX, export_stems
from bench.datasets.loading import load_detection_data
from bench.datasets.locating import SIMULATOR
from bench.datasets.progress import track
from bench.datasets.reading.image_facts import LARGE_PIXELS, MOST_THREADS

SIMULATED_NAME = r"^(?P<coil>.+)_(?P<frame>\d+)\.png$"


def export_data(source: str, label_format: str, out: Path, suite: str, profile: str) -> DetectionData:
    """Writes what `bench run --suite SUITE --data SOURCE --profile PROFILE` would use, and returns it."""
    if label_format not in WRITERS:
        raise unknown("format", label_format, WRITERS)
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    card = suite_card(suite)
    simulated = OwnClasses(DatasetCard(name=SIMULATOR, group=SIMULATED_NAME))
    own = simulated if source == SIMULATOR else own_classes(source, card.dataset)
    check_destination(out, [own.root] if own.root else [])
    data = load_detection_data(card, source, profile)
    parts = {part: getattr(data, part) for part in SPLITS if getattr(data, part)}
    samples = [sample for part in parts.values() for sample in part]
    # Links may lead out of the data set's own folder.
    check_destination(out, {sample.path.parent for sample in samples})

    stems, pattern = export_stems(samples), own.card.group
    if not any(sample.coil for sample in samples):
        pattern = None
    elif not pattern or not _finds_coils(pattern, samples, stems):
        stems, pattern = export_stems(samples, with_coils=True), COIL_PREFIX
    names = own.numbered(data.classes) or data.classes
    layout = Layout(parts, stems, names, [names.index(name) for name in data.classes])
    with replacing(out) as draft:
        _write_images(draft, layout)
        WRITERS[label_format](draft, layout)
        rows = [(layout.image(part, one), part, one.group) for part in parts for one in parts[part]]
        write_table(draft / "split.csv", ("image", "split", "group"), rows)
        _write_card(draft / CARD_FILE, data, own.card, pattern)
    return data


def _finds_coils(pattern: str, samples: Sequence[Sample], stems: dict[str, str]) -> bool:
    """Whether the card's pattern still fits. One that reads folders or a suffix does not."""
    search = re.compile(pattern).search
    first_frames: dict[str, int] = {}
    for sample in samples:
        found = search(f"{stems[sample.name]}.png") or search(stems[sample.name])
        named = found.groupdict() if found else {}
        coil = found and named.get("coil", found[min(found.re.groups, 1)])
        if (coil or None) != sample.coil:
            return False
        if coil and sample.frame is not None:
            frame = named.get("frame") or ""
            first = int(frame) - sample.frame if frame.isdecimal() else None
            if first is None or first_frames.setdefault(coil, first) != first:
                return False
    return True


def _write_images(folder: Path, layout: Layout) -> None:
    def write(path: Path, sample: Sample) -> None:
        pixels = sample.read()
        PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(path, compress_level=1)

    for part in layout.parts:
        (folder / "images" / part).mkdir(parents=True)
    files = {
        folder / layout.image(part, one): one for part, samples in layout.parts.items() for one in samples
    }
    large = any(sample.width * sample.height > LARGE_PIXELS for sample in files.values())
    pool = ThreadPoolExecutor(1 if large else min(MOST_THREADS, os.cpu_count() or 1))
    try:
        list(track(pool.map(write, files, files.values()), len(files), "Writing images"))
    finally:
        pool.shutdown(cancel_futures=True)


def _write_card(path: Path, data: DetectionData, card: DatasetCard, pattern: str | None) -> None:
    keys = {
        "title": card.title,
        "credit": card.credit,
        "terms": card.terms,
        "note": data.note,
        "group": pattern,
        "mm_per_pixel": data.mm_per_pixel,
    }
    # These values are spelt alike in JSON and TOML.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value]
    path.write_text("".join(lines), "utf-8")
