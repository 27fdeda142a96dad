"""Part of a training split, for a model's score against the number of labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from bench.core.detection import Sample
from bench.core.hashing import hash_value


def share_of(samples: Sequence[Sample], share: float) -> tuple[Sample, ...]:
    """Stratified by each image's rarest class, and taken group by group. Shares are nested."""
    images_with = Counter(label for sample in samples for label in set(sample.labels.tolist()))
    strata = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: (hash_value(sample.group), sample.name)):
        strata[
            min(sample.labels.tolist(), key=lambda label: (images_with[label], label), default=None)
        ].append(sample)
    kept = {
        one for stratum in strata.values() for one in stratum[: math.ceil(round(share * len(stratum), 6))]
    }
    return tuple(sample for sample in samples if sample in kept)
