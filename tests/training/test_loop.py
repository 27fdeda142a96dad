import copy

import pytest
import torch
from torch import nn

from bench.core.fitting import Training
from bench.training.loop import Diverged, train
from bench.training.optimiser import rate_factor
from bench.training.settings import LoopSettings


class Interrupted(Exception):
    pass


def fit(folder, stop_at=None, poison=False, device="cpu", states=None, curve=None, **changes):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 1)).to(device)
    history = []

    def batches(step):
        return torch.randn(16, 4, generator=torch.Generator().manual_seed(step))

    def loss(batch):
        batch = batch.to(device)
        error = (model(batch)[:, 0] - batch.sum(1)).square().mean()
        return {"error": error * (float("nan") if poison else 1)}

    def report(step, steps, losses):
        if step == stop_at:
            raise Interrupted
        if states is not None:
            states[step] = copy.deepcopy(model.state_dict())
        history.extend(losses.values())

    def validate(step, steps, predict):
        curve[step] = predict(batches(-1))

    settings = LoopSettings(
        **{"steps": 60, "learning_rate": 0.05, "ema": 0.9, "checkpoint_seconds": 0} | changes
    )
    train(
        model,
        batches,
        loss,
        settings,
        torch.device(device),
        Training(folder, report, validate),
        None if curve is None else lambda: model,
    )
    return model, history


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_resumed_run_ends_exactly_where_a_straight_one_does(tmp_path, optimizer):
    straight, history = fit(tmp_path / "straight", optimizer=optimizer)
    with pytest.raises(Interrupted):
        fit(tmp_path / "broken", stop_at=23, optimizer=optimizer)
    resumed, rest = fit(tmp_path / "broken", optimizer=optimizer)
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict(), atol=0, rtol=0)
    assert rest == history[22:]
    assert sum(history[-10:]) < sum(history[:10]) / 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(
            path.read_bytes().replace(torch.load(path)["model"]["0.weight"].numpy().tobytes(), bytes(128))
        ),
        lambda path: torch.save(torch.load(path) | {"model": nn.Linear(4, 8).state_dict()}, path),
    ],
    ids=["empty", "cut short", "zeroed", "another model's"],
)
def test_a_damaged_checkpoint_starts_the_training_again(tmp_path, spoil, capsys):
    straight, history = fit(tmp_path, steps=8)
    spoil(tmp_path / "checkpoint.pt")
    again, repeated = fit(tmp_path, steps=8)
    torch.testing.assert_close(again.state_dict(), straight.state_dict(), atol=0, rtol=0)
    assert repeated == history and "checkpoint.pt is damaged" in capsys.readouterr().err


def test_the_moving_average_of_weights_and_statistics_is_what_is_left_in_the_model(tmp_path):
    states = {}
    fit(tmp_path / "plain", states=states, ema=0, schedule="constant")
    averaged, _ = fit(tmp_path / "averaged", ema=0.8, schedule="constant")
    for name in ("0.weight", "1.running_var", "3.bias"):
        expected = states[0][name]
        for step in range(4, 61, 4):
            kept = min(0.8, step / (step + 10)) ** 4
            expected = kept * expected + (1 - kept) * states[step][name]
        torch.testing.assert_close(averaged.state_dict()[name], expected)
        assert not torch.allclose(expected, states[60][name], atol=1e-4, rtol=0)


def test_the_validation_curve_reads_the_averaged_weights_and_changes_nothing(tmp_path):
    plain, _ = fit(tmp_path / "plain", steps=100, checkpoint_seconds=60)
    curve, resumed_curve = {}, {}
    watched, _ = fit(tmp_path / "watched", steps=100, curve=curve, checkpoint_seconds=60)
    with pytest.raises(Interrupted):
        fit(tmp_path / "broken", stop_at=41, steps=100, curve=resumed_curve)
    resumed, _ = fit(tmp_path / "broken", steps=100, curve=resumed_curve)

    for model in (watched, resumed):
        torch.testing.assert_close(model.state_dict(), plain.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(resumed_curve, curve, atol=0, rtol=0)
    assert list(curve) == [20, 40, 60, 80, 100]
    assert torch.equal(curve[100], plain(torch.randn(16, 4, generator=torch.Generator().manual_seed(-1))))


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(Diverged, match="not finite by step 1"):
        fit(tmp_path, poison=True)


def test_the_papers_schedule():
    settings = LoopSettings(steps=150_000, schedule="steps", decay_at=(0.4, 0.8), warmup_steps=499)
    rates = [rate_factor(step, settings) for step in (0, 499, 59_999, 60_000, 120_000)]
    assert rates == pytest.approx([0.002, 1, 1, 0.1, 0.01])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_run_resumes_on_a_gpu(tmp_path):
    straight, _ = fit(tmp_path / "straight", device="cuda")
    with pytest.raises(Interrupted):
        fit(tmp_path / "broken", stop_at=23, device="cuda")
    resumed, _ = fit(tmp_path / "broken", device="cuda")
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict(), atol=1e-3, rtol=1e-3)
