"""A coil from above, with its defects, its series, and the frames that were not seen."""

from collections.abc import Collection, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from bench.core.files import atomic
from bench.core.fonts import legible, matplotlib_families
from bench.periods.detections import positions
from bench.periods.series import Series
from bench.scoring.matching import Predictions
from bench.tasks.detection.predict.coils import CoilFrames
from bench.tasks.detection.predict.pictures import colour

MOST_SERIES_NAMED = 20


def write_coil_map(
    path: Path,
    coil: CoilFrames,
    found: Predictions,
    shown: np.ndarray,
    series: Sequence[tuple[int, Series]],
    classes: Sequence[str],
    bad: Collection[int],
) -> None:
    """`shown` says which rows of `found` are drawn. Each series comes with its number."""
    (height, width), (along_mm, across_mm) = coil.size, coil.scale
    frame_m, frames = height * along_mm / 1000, int(coil.frames[-1]) + 1

    def points(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        along, across = positions(coil.frames_of(found.image[rows]), found.box[rows], height, coil.scale)
        return along / 1000, across

    families = matplotlib_families([coil.name, *classes])
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "font.family": families}):
        figure = Figure((12, 4.2), layout="constrained")
        axes = figure.add_subplot(facecolor="#f4f5f7")
        axes.set(xlim=(0, frames * frame_m), ylim=(width * across_mm, 0))
        axes.set(xlabel="along the strip (m)", ylabel="across the image (mm)")
        axes.set_title(f"{legible(coil.name)}: {frames:,} frames, {len(series) or 'no'} series", loc="left")
        handles: list[Artist] = []
        labels = []
        unseen = np.setdiff1d(np.arange(frames), coil.frames[~np.isin(coil.images, list(bad))])
        if len(unseen):
            spans = [(frame * frame_m, frame_m) for frame in unseen.tolist()]
            handles.append(axes.broken_barh(spans, (0, width * across_mm), color="#c9ced6"))
            labels.append("not seen")
        rows = coil.rows_of(found)
        rows = rows[shown[rows]]
        for label in np.unique(found.label[rows]).tolist():
            of_class = rows[found.label[rows] == label]
            handles.append(axes.scatter(*points(of_class), 14, colour(label), linewidths=0, zorder=3))
            labels.append(f"{legible(classes[label])} ({len(of_class):,})")
        for place, (number, one) in enumerate(series):
            along, across = points(one.members)
            ring = 8 if one.turns < 100 else 0
            axes.plot(along, across, "o-", color="#1c2430", fillstyle="none", linewidth=0.8, markersize=ring)
            if place < MOST_SERIES_NAMED:
                text = f"{number}: every {one.period_mm:,.0f} mm, roll of {one.diameter_text()} mm"
                axes.annotate(text, (along[0], across[0]), (0, 6), textcoords="offset points", zorder=4)
        if handles:
            figure.legend(handles, labels, loc="outside right upper", frameon=False)
        with atomic(path) as draft:
            figure.savefig(draft, dpi=130)
