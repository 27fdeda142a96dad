import math

import numpy as np
import pytest
import torch

from bench.adapters.common.imagenet import load_backbone
from bench.adapters.periodic.heads import Attention, Lstm, attend
from bench.adapters.periodic.period_scan import PeriodLogic
from bench.adapters.periodic.settings import StripSettings
from bench.adapters.periodic.trunk import Trunk
from bench.core.sequences import every_pattern, period_of
from tests.support.strips import classifier_settings


def settings(**changes):
    return StripSettings(**{"head": "lstm", "weights": "random", "steps": 1, **changes})


def tiles(count, size):
    return torch.randint(
        256, (count, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


def paper_trunk(model, **changes):
    """Without memory or arithmetic: only the shapes are real."""
    with torch.device("meta"):
        return Trunk(StripSettings(**classifier_settings(model, "paper"), **changes))


@pytest.mark.parametrize("model", ["vgg16", "vgg16_lstm", "vgg16_lstm_attention"])
def test_a_strip_of_224_by_2240_gives_7_by_70_by_512_in_ten_steps(model):
    trunk, strip = paper_trunk(model), tiles(10, 224).to("meta")
    assert trunk.feature_map(strip).shape == (1, 512, 7, 70)
    assert trunk(strip).shape == (10, 7 * 7 * 512)
    assert all(weight.requires_grad for weight in trunk.parameters())


def test_the_papers_plain_cnn_sees_the_strip_squeezed_to_224_square():
    assert paper_trunk("vgg16", squeezed=True).feature_map(tiles(10, 224).to("meta")).shape == (1, 512, 7, 7)


def test_each_step_is_the_seven_columns_over_its_tile():
    maps = torch.randn(2, 512, 7, 70)
    steps = paper_trunk("vgg16_lstm").sliced(maps)
    for strip, step in np.ndindex(2, 10):
        assert torch.equal(steps[10 * strip + step], maps[strip, :, :, 7 * step : 7 * step + 7])


@pytest.mark.parametrize(("frozen", "reached"), [(True, {14}), (False, {13, 14, 15})])
def test_a_tile_reaches_its_neighbours_steps_only_if_the_trunk_sees_whole_strips(frozen, reached):
    trunk, before = Trunk(settings(tile_size=32, width=0.125, blocks=2, frozen=frozen)), tiles(20, 32)
    after = before.clone()
    after[14] = after[14].flip(0)
    assert (
        set(((trunk(before) - trunk(after)).abs().amax(dim=1) > 1e-4).nonzero().flatten().tolist()) == reached
    )


def test_the_trunk_is_torchvisions_vgg16_on_a_grey_image():
    from torchvision.models import vgg

    stock = vgg.make_layers(vgg.cfgs["D"])
    for layer in stock:
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    trunk, image = Trunk(settings(tile_size=32)), torch.randn(2, 1, 32, 32)
    load_backbone(trunk, stock.state_dict(prefix="features."), "torchvision's")
    torch.testing.assert_close(
        trunk.features(image), stock(image.expand(-1, 3, -1, -1)), atol=1e-3, rtol=1e-3
    )


def test_attention_on_a_worked_example():
    encoded = torch.tensor([[[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]])
    context, weights = attend(torch.tensor([[math.log(2), math.log(3)]]), encoded)
    # The matches are ln 2, ln 3 and ln 6, so the weights are 2, 3 and 6 elevenths.
    assert weights[0].tolist() == pytest.approx([2 / 11, 3 / 11, 6 / 11])
    assert context[0].tolist() == pytest.approx([8 / 11, 9 / 11])


def test_the_decoder_attends_anew_from_each_state():
    head = Attention(1, settings(hidden=1))
    with torch.no_grad():
        for weight in head.decoder.parameters():
            weight.zero_()
        # Every gate is then half open, and the candidate is tanh(context + state).
        head.decoder.weight_ih[2] = head.decoder.weight_hh[2] = 1
        head.first_state.fill_(math.log(3) / 2)
        last, weights = head.decode(torch.tensor([[[1.0], [-1.0]]]))
    # Step 1: weights 3/4 and 1/4, context 1/2, cell tanh(1.0493)/2 = 0.3908, state tanh(0.3908)/2 = 0.1860.
    assert weights[0, :2, 0].tolist() == pytest.approx([0.75, 1 / (1 + math.exp(-2 * 0.1860))], abs=1e-4)
    state, cell = math.log(3) / 2, 0
    for _ in range(12):
        cell = cell / 2 + math.tanh(math.tanh(state) + state) / 2
        state = math.tanh(cell) / 2
    assert weights.shape == (1, 12, 2) and last.item() == pytest.approx(state, abs=1e-6)


def test_the_lstm_reads_ten_steps_and_two_blank_ones():
    head, seen, steps = Lstm(3, settings(hidden=4)), [], torch.randn(2, 10, 3)
    head.encoder.lstm.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    head(steps)
    assert torch.equal(seen[0], torch.cat([steps, torch.zeros(2, 2, 3)], dim=1))


def test_with_sure_tiles_the_period_logic_is_right_on_all_1024_patterns():
    truth = period_of(every_pattern())
    logits, periods = PeriodLogic()(torch.tensor(every_pattern()) * 30.0 - 15)
    assert (torch.where(logits > 0, periods, 0).numpy() == truth).all()


@pytest.mark.parametrize(("fifth", "periodic"), [(-1, True), (-12, False)])
def test_a_doubtful_tile_gets_the_benefit_of_the_period_and_a_clean_one_does_not(fifth, periodic):
    logits, _ = PeriodLogic()(torch.tensor([[9.0, -9, 9, -9, fifth, -9, 9, -9, 9, -9]]))
    assert (logits.item() > 0) == periodic
