"""Fitting PatchCore, against anomalib's, on the same work.

Both take ResNet-18's second and third stage at stride 8, of 251 simulated images of 192x192, and keep a
coreset of 1% of the patches. The seconds are the processor's, from image files to the finished memory.
"""

import time
from itertools import product

import numpy as np
import PIL.Image
import torch

from bench.adapters.patchcore.adapter import PatchCore
from bench.adapters.protocol import Setup, Training
from bench.core.detection import Sample
from bench.datasets import strip_sim
from bench.runtimes import machine

IMAGES, SIDE, SHARE, BATCH = 251, 192, 0.01, 32


def samples(folder):
    frames = [sample.read()[..., 0] for sample in strip_sim.load("smoke").train]
    places = product(frames, range(0, 1024 - SIDE, SIDE), range(0, 4096 - SIDE, SIDE))
    made = []
    for number, (frame, top, left) in zip(range(IMAGES), places, strict=False):
        path = folder / f"{number}.png"
        PIL.Image.fromarray(frame[top : top + SIDE, left : left + SIDE]).save(path)
        made.append(Sample(path.name, path, SIDE, SIDE, np.zeros((0, 4)), np.zeros(0, int), path.name, 3))
    return made


def seconds(fit, options):
    clock = time.process_time if options.device == "cpu" else time.perf_counter
    start = clock()
    fit()
    machine.synchronise(options.device)
    return clock() - start


def ours(work, options):
    machine.prepare_process(0, options.device)
    settings = {"context": 0, "cell": 8, "coreset": SHARE}
    model, good = PatchCore(Setup(settings, (), 3, device=options.device)), samples(options.folder)
    model.settings.fetch()
    taken = seconds(lambda: model.fit(good, [], Training(options.folder)), options)
    assert abs(len(model.memories[0]) - SHARE * IMAGES * (SIDE // 8) ** 2) < 1
    return taken


def peer(work, options):
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel

    torch.set_num_threads(machine.threads())
    model = PatchcoreModel(["layer2", "layer3"], "resnet18.tv_in1k").to(options.device).train()
    good = samples(options.folder)

    def fit():
        for first in range(0, IMAGES, BATCH):
            images = torch.from_numpy(np.stack([sample.read() for sample in good[first : first + BATCH]]))
            model((images.to(options.device).permute(0, 3, 1, 2) / 255 - 0.45) / 0.226)
        model.subsample_embedding(SHARE)

    taken = seconds(fit, options)
    assert abs(len(model.memory_bank) - SHARE * IMAGES * (SIDE // 8) ** 2) < 1
    return taken
