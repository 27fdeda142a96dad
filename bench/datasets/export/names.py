"""The names of exported images. `bench score` finds the originals by the same rule."""

import re
from collections import Counter
from collections.abc import Sequence

from bench.core.detection import Sample
from bench.datasets.reading.listing import fold, stem

UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^[.\s]')
COIL_PREFIX = r"^(?P<coil>.+?)@(?P<frame>\d*)@"
"""Finds the coil and the frame in the stems that are made `with_coils`."""


def export_stems(samples: Sequence[Sample], with_coils: bool = False) -> dict[str, str]:
    """For each sample's name. It is the image's own stem, unless another has that too.

    Trainers name a prediction by the stem alone, so no two may share one, in any letter case or part.
    """
    counts = Counter(fold(stem(sample.name)) for sample in samples)

    def wanted(sample: Sample) -> str:
        own = stem(sample.name)
        if with_coils and sample.coil:
            return f"{sample.coil.replace('@', '_')}@{'' if sample.frame is None else sample.frame}@{own}"
        return own if counts[fold(own)] == 1 else _with_folders(sample.name)

    stems: dict[str, str] = {}
    taken = set()
    for sample in sorted(samples, key=lambda sample: (wanted(sample) != stem(sample.name), sample.name)):
        name = first = UNSAFE.sub("_", wanted(sample))
        number = 1
        while fold(name) in taken:
            name = f"{first}~{(number := number + 1)}"
        taken.add(fold(name))
        stems[sample.name] = name
    return stems


def _with_folders(name: str) -> str:
    """Namesakes in one folder differ in their suffix."""
    return name.rpartition(".")[0] if "/" in name else name.replace(".", "_")
