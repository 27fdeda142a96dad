"""Reading a model's YAML, and what the shared trunk would replace of it. Free of torch."""

from collections.abc import Collection
from functools import cache
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

import yaml

from bench.core.errors import BadInput

# What Ultralytics' backbones are made of. Any other layer in a backbone, such as SPPF or attention, stays.
STAGE_LAYERS = frozenset(
    "A2C2f AConv ADown Bottleneck C2 C2f C2fCIB C3 C3Ghost C3k2 Conv DWConv ELAN1 Focus GhostConv HGBlock "  # noqa: SIM905
    "HGStem Index RepNCSPELAN4 ResNetLayer SCDown TorchVision nn.MaxPool2d nn.ZeroPad2d".split()
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's content, with a `backbone` and a `head` whose rows all have four parts."""
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    for part in ("backbone", "head"):
        rows = content.get(part) if isinstance(content, dict) else None
        if not rows or not isinstance(rows, list):
            raise BadInput(f"{path} is no Ultralytics model: it has no list called `{part}`.")
        for row in rows:
            if not (isinstance(row, list) and [*map(type, row[1:])] == [int, str, list]):
                raise BadInput(f"{path}: a layer is [from, repeats, module, [arguments]], not {row}.")
    return {"nc": 1} | content


def check_stages(path: Path, shipped: Collection[Path]) -> None:
    """Refuses a YAML whose backbone stages were changed: on the trunk it would train as the original does."""
    if path in shipped:
        return
    own = _stages(path)
    agreeing = 0
    for other in map(_shipped_stages, shipped):
        if [row for _, row in own] == [row for _, row in other]:
            return
        pairs = zip_longest(own, other, fillvalue=(0, None))
        agreeing = max(agreeing, len(list(takewhile(lambda pair: pair[0][1] == pair[1][1], pairs))))
    number = own[min(agreeing, len(own) - 1)][0] if own else 0
    raise BadInput(
        f"From layer {number}, the backbone of {path.name} is not one of Ultralytics'. The shared trunk "
        'would replace it, change and all. Keep it with backbone = "native" (the open division).'
    )


def _stages(path: Path) -> list[tuple[int, list[Any]]]:
    """Each stage's number and row. Its source is left out, since a block before it shifts that."""
    rows = enumerate(read_yaml(path)["backbone"])
    return [(number, row[1:]) for number, row in rows if row[2] in STAGE_LAYERS]


_shipped_stages = cache(_stages)
