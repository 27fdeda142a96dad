"""VGG16 + LSTM + attention on a 224x2240 strip, against the same network in eager fp32."""

import torch

from bench.adapters.periodic.adapter import StripClassifier
from bench.adapters.protocol import Setup
from bench.runtimes import machine
from tests.perf import accuracy, workbench
from tests.support.strips import classifier_settings


def classifier(options):
    settings = classifier_settings("vgg16_lstm_attention", "paper") | {"weights": "random"}
    return StripClassifier(Setup(settings, (), device=options.device))


def strip(top=0):
    return workbench.wide_frame()[top : top + 224, 800:3040, :1].copy()


def ours(work, options):
    machine.prepare_process(0, options.device)
    return accuracy.untrained_seconds(classifier(options), strip(), [strip(top=500)], options)


def peer(work, options):
    torch.set_num_threads(machine.threads())
    image, model = strip(), classifier(options)

    def keep_features(trunk, inputs, features):
        accuracy.keep_outputs([features], options)
        first_call.remove()

    first_call = model.model.backbone.register_forward_hook(keep_features)
    return workbench.seconds_per_call(lambda: model.predict(image), options)
