"""Fitting one of anomalib's models with Lightning, as its own engine does, on tiles in memory."""

from collections.abc import Callable
from typing import Any

import torch
from anomalib.data import ImageBatch
from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor
from torch.utils.data import DataLoader

from bench.adapters.anomalib.settings import AnomalibSettings
from bench.adapters.protocol import Setup, Training

Prepare = Callable[[Tensor], Tensor]


class GoodTiles(LightningDataModule):
    def __init__(self, train: Tensor, val: Tensor, prepare: Prepare, batch_size: int) -> None:
        super().__init__()
        self.train, self.val, self.prepare = train, val, prepare
        self.train_batch_size = batch_size

    def train_dataloader(self) -> DataLoader:
        return self._loader(self.train, shuffle=True)

    def val_dataloader(self) -> DataLoader:
        return self._loader(self.val, shuffle=False)

    def _loader(self, tiles: Any, shuffle: bool) -> DataLoader:
        return DataLoader(tiles, self.train_batch_size, shuffle, collate_fn=self._batch)

    def _batch(self, tiles: list[Tensor]) -> ImageBatch:
        images = self.prepare(torch.stack(tiles))
        no_mask = torch.zeros_like(images[:, 0], dtype=torch.bool)
        return ImageBatch(image=images, gt_label=no_mask[:, 0, 0], gt_mask=no_mask)


def fit(module: Any, tiles: GoodTiles, settings: AnomalibSettings, setup: Setup, training: Training) -> None:
    """A model that asks for a number of passes gets those, and any other gets `steps`."""
    options: dict[str, Any] = dict(module.trainer_arguments)
    batches = len(tiles.train_dataloader())
    descends = "max_epochs" not in options
    steps = settings.steps if descends else options["max_epochs"] * batches
    done = 0

    def after_batch(trainer: Trainer, _: Any, outputs: Any, *batch: Any) -> None:
        nonlocal done
        done += 1
        loss = outputs.get("loss") if descends and isinstance(outputs, dict) else None
        training.report(done, steps, {} if loss is None else {"total": float(loss)})
        # Lightning's own count of steps is of each optimiser's, and some models have several.
        trainer.should_stop = done >= steps and descends

    device = torch.device(setup.device)
    options |= {
        "max_epochs": -(-steps // batches),
        "accelerator": device.type,
        "devices": 1 if device.type == "cpu" else [device.index or 0],
        "limit_val_batches": 0,
        "default_root_dir": training.folder,
        "callbacks": [LambdaCallback(on_train_batch_end=after_batch)],
        "plugins": [LightningEnvironment()],  # One process, even inside a cluster's job.
    }
    options |= dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    trainer = Trainer(**options)
    trainer.fit(module, datamodule=tiles)
    # Some models finish learning here, from good images that they were not trained on.
    trainer.limit_val_batches = 1.0
    trainer.validate(module, datamodule=tiles, verbose=False)
