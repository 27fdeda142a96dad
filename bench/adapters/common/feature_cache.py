"""What frozen layers make of each training crop, kept on disk.

The models of a closed board train on the same crops and the same trunk, so only the first computes these.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn

from bench.core.files import atomic
from bench.core.folders import cache, trim_cache

LARGEST_CACHE = 4 * 2**30
"""Bytes. A training that would need more does without, and the least recently used files make room."""

Compute = Callable[[Tensor], list[Tensor]]


class FeatureCache:
    """A crop is found by its pixels and by the layers' weights, so an entry cannot be out of date."""

    def __init__(self, compute: Compute, layers: nn.Module, outputs: str) -> None:
        """`outputs` says which of the layers' maps are returned, where the layers alone do not."""
        self.compute, self.folder = compute, cache("trunk_features")
        digest = hashlib.sha256(f"{layers}{outputs}".encode())
        for tensor in layers.state_dict().values():
            digest.update(tensor.contiguous().numpy().data)
        self.key = digest.digest()
        self.used: set[Path] = set()
        self.saved_seconds = 0.0
        """What earlier jobs spent on the entries that this one used. It belongs in its training time."""

    @classmethod
    def if_fits(
        cls, compute: Compute, layers: nn.Module, outputs: str, example: Tensor, crops: int
    ) -> Self | None:
        with torch.no_grad():
            size = sum(level.numel() for level in compute(example[:1])) * torch.float16.itemsize
        return cls(compute, layers, outputs) if size * crops <= LARGEST_CACHE else None

    def __call__(self, images: Tensor) -> list[Tensor]:
        paths = [self._path(image) for image in images]
        entries = [self._read(path) for path in paths]
        if missing := [place for place, entry in enumerate(entries) if not entry]:
            start = time.perf_counter()
            with torch.no_grad():
                levels = [level.permute(0, 2, 3, 1).half() for level in self.compute(images[missing])]
            seconds = (time.perf_counter() - start) / len(missing)
            for place, *entry in zip(missing, *levels, strict=True):
                entries[place] = entry
                self._write(paths[place], entry, seconds)
        self.used.update(paths)
        return [torch.stack(level).float().permute(0, 3, 1, 2) for level in zip(*entries, strict=True)]

    def _path(self, image: Tensor) -> Path:
        digest = hashlib.sha256(self.key + f"{image.shape} {torch.is_autocast_enabled('cpu')}".encode())
        digest.update(image.contiguous().numpy().data)
        return self.folder / f"{digest.hexdigest()[:32]}.safetensors"

    def _read(self, path: Path) -> list[Tensor]:
        try:
            stored = safetensors.torch.load(path.read_bytes())
            os.utime(path)
        except OSError, safetensors.SafetensorError:  # A damaged file is made again.
            return []
        seconds = stored.pop("seconds").item()
        self.saved_seconds += 0 if path in self.used else seconds
        return [stored[name] for name in sorted(stored)]

    def _write(self, path: Path, levels: list[Tensor], seconds: float) -> None:
        stored = {str(number): level.contiguous() for number, level in enumerate(levels)}
        with suppress(OSError), atomic(path) as draft:  # A full disk only costs time.
            draft.write_bytes(safetensors.torch.save(stored | {"seconds": torch.tensor(seconds)}))

    def trim(self) -> None:
        trim_cache(self.folder, LARGEST_CACHE)
