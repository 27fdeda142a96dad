"""One intensity window for a set of deep images, which a few odd frames must not spoil."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bench.datasets.problems import Problems
from bench.datasets.reading.image_facts import Facts

# Two more bits make every intensity four times as high.
OTHER_SCALE = 3.5
MOST_ODD_SHARE = 0.25


def shared_window(intensities: Sequence[Sequence[float]]) -> tuple[float, float]:
    """From the darkest to the brightest. A glare in a few frames is clipped, or it would blacken the rest."""
    lows, _, highs = np.array(intensities).T
    usual = np.percentile(highs, 90, method="lower")
    if usual > 0 and lows.min() >= 0:
        highs = highs[highs < OTHER_SCALE * usual]
    return float(lows.min()), float(highs.max())


def frames_on_another_scale(
    facts: Mapping[str, Facts], show: Callable[[str], str], problems: Problems
) -> set[str]:
    """Those that the shared window would turn all white or all black."""
    deep = {image: own.intensities for image, own in facts.items() if own.intensities}
    if not deep:
        return set()
    _name_other_depths(facts, show, problems)
    levels = np.array(list(deep.values()))
    usual = np.percentile(levels, 50, axis=0, method="lower")
    if usual[1] <= 0 or usual[0] < 0:
        return set()
    ratios = levels[:, 1:] / usual[1:]
    is_odd = (ratios >= OTHER_SCALE).all(axis=1) | (ratios <= 1 / OTHER_SCALE).all(axis=1)
    odd = [image for image, flagged in zip(deep, is_odd, strict=True) if flagged]
    many = len(odd) > MOST_ODD_SHARE * len(deep)
    for image in odd:
        (problems.error if many else problems.warn)(
            "other_bit_depth",
            f"{show(image)}: its intensities reach {deep[image][2]:g} and most frames' reach {usual[2]:g}, "
            "as if it had other bits, so it is left out. Save all on one scale, or set `window` in the card.",
        )
    top = shared_window(levels[~is_odd].tolist())[1]
    for (image, (_, _, high)), flagged in zip(deep.items(), is_odd, strict=True):
        if high > top and not flagged:
            problems.warn(
                "glare", f"{show(image)}: it reaches {high:g}, far above the rest. From {top:g} it is white."
            )
    return set(odd)


def _name_other_depths(facts: Mapping[str, Facts], show: Callable[[str], str], problems: Problems) -> None:
    deep = [image for image, own in facts.items() if own.intensities]
    shallow = [image for image, own in facts.items() if not own.intensities]
    rarer, bits = (deep, "more than 8") if len(deep) <= len(shallow) else (shallow, "only 8")
    for image in rarer:
        message = f"it has {bits} bits, unlike most, so its contrast may differ. Save all at one depth."
        problems.warn("other_bit_depth", f"{show(image)}: {message}")
