"""What a record says about the data that a detector was scored on."""

from bench.cards.suites import SuiteCard
from bench.core.detection import SPLITS, DetectionData, Sample
from bench.core.hashing import hash_value
from bench.records.schema import DataSummary, Protocol
from bench.scoring.protocol import scoring_rule


def detection_cap(data: DetectionData, suite: SuiteCard) -> int:
    return suite.detection_cap(max(sample.width * sample.height for sample in _samples(data)))


def split_hash(data: DetectionData) -> str:
    # Groups belong to the split: they decide the intervals, and what is paired with what.
    # So do pixels: an export that numbers each part's files afresh keeps its names when it is reshuffled.
    return hash_value(
        {name: sorted((s.name + s.digest, s.group) for s in getattr(data, name)) for name in SPLITS}
    )


def detection_protocol(data: DetectionData, suite: SuiteCard) -> Protocol:
    return Protocol(
        data=data.content,
        split=split_hash(data),
        classes=list(data.classes),
        scoring=scoring_rule(detection_cap(data, suite), suite.extra_ious),
    )


def summarise_data(data: DetectionData, source: str | None) -> DataSummary:
    return DataSummary(
        name=data.name,
        simulated=data.simulated,
        source=source,
        counts={name: len(getattr(data, name)) for name in SPLITS},
        channels=data.channels,
        window=_samples(data)[0].window,
        mm_per_pixel=data.mm_per_pixel,
        note=data.note,
    )


def _samples(data: DetectionData) -> tuple[Sample, ...]:
    return (*data.train, *data.val, *data.test)
