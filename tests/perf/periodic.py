"""VGG16 + LSTM + attention on a 224x2240 strip, against the same network in eager fp32."""

import torch

from bench.adapters.periodic.adapter import StripClassifier
from bench.adapters.protocol import Setup
from bench.runtimes import machine
from tests.perf import workbench
from tests.support.strips import classifier_settings


def classifier(options):
    settings = classifier_settings("vgg16_lstm_attention", "paper") | {"weights": "random"}
    return StripClassifier(Setup(settings, (), device=options.device))


def strip():
    return workbench.frame("wide")[:224, 800:3040, :1].copy()


def ours(work, options):
    machine.prepare_process(0, options.device)
    image = strip()
    model = workbench.on_fast_runtime(classifier(options), image, options)
    return workbench.seconds_per_call(lambda: model.predict(image), options)


def peer(work, options):
    torch.set_num_threads(machine.threads())
    image, model = strip(), classifier(options)
    return workbench.seconds_per_call(lambda: model.predict(image), options)
