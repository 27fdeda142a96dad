import numpy as np
import pytest
import torch

from bench.adapters.patchcore import coreset
from bench.adapters.patchcore.adapter import PatchCore
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.cards.suites import suite_card
from bench.core.assignments import parse_assignments
from bench.running.planning.settings import resolve
from bench.tasks.anomaly.trial import AnomalyTrial


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patchcore")
    torch.manual_seed(0)
    model = PatchCore(Setup({"weights": "random", "tile": 512}, ()))
    model.fit(AnomalyTrial.make(folder, None).good, [], Training(folder))
    return model


def test_the_coreset_is_that_of_the_plain_algorithm(monkeypatch):
    monkeypatch.setattr(coreset, "CANDIDATES", 32)
    points = torch.randn(2000, 8, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    picks, distances = [7], torch.full((2000,), torch.inf)
    for _ in range(199):
        distances = torch.minimum(distances, (points - points[picks[-1]]).norm(dim=1))
        picks.append(int(distances.argmax()))
    assert coreset.greedy_coreset(points, 200, first=7).tolist() == picks


def test_equal_points_are_each_picked_once():
    assert sorted(coreset.greedy_coreset(torch.ones(50, 4), 50).tolist()) == list(range(50))


def test_a_full_pool_keeps_a_rare_point_that_came_early(monkeypatch):
    monkeypatch.setattr(coreset, "POOL_NUMBERS", 1)
    pool = coreset.Pool(share=0.5, most=10, seed=0, report=lambda done: None)
    for points in (torch.full((1, 4), 9.0), *torch.rand(20, 30, 4)):
        pool.add(points)
    kept = pool.coreset()
    assert len(kept) == 10 and kept.max() == 9


@torch.no_grad()
@pytest.mark.parametrize("grid", [(3, 70), (70, 3)])
def test_tiles_leave_no_seam(fitted, grid, monkeypatch):
    pixels, view = 255 * torch.rand(1, 1, 16 * grid[0], 16 * grid[1]), fitted.views[0]
    tiled = view(pixels, grid)
    monkeypatch.setattr(view, "tile", 2048)
    torch.testing.assert_close(tiled, view(pixels, grid), atol=1e-4, rtol=0)


def test_a_transformer_takes_the_second_view_in_tiles_and_is_stored(tmp_path):
    setup = Setup({"weights": "random", "second_backbone": "test_vit", "context": 1}, ())
    model, again = PatchCore(setup), PatchCore(setup)
    model.fit(AnomalyTrial.make(tmp_path, None).good[:2], [], Training(tmp_path))
    frame = np.random.default_rng(1).normal(128, 6, (64, 2048, 1)).astype(np.uint8)
    frame[:32, 1792:1824] = 20
    model.save(tmp_path), again.load(tmp_path)
    score, heat = again.predict(frame)
    assert score == model.predict(frame).score and abs(16 * heat.max(axis=0).argmax() - 1800) <= 64
    assert model.describe().backbone == "ResNet-18 + test_vit"


def test_a_small_mark_is_found_in_a_wide_frame_at_any_exposure(fitted):
    frame = np.random.default_rng(1).normal(128, 6, (128, 4096, 1))
    clean = fitted.predict(frame.astype(np.uint8))
    frame[64:76, 3000:3012] -= 90
    for exposure in (1, 0.6):
        score, heat = fitted.predict((exposure * frame).astype(np.uint8))
        assert score > 1.5 * clean.score and heat.shape == (8, 256)
        assert abs(16 * heat.max(axis=0).argmax() - 3000) <= 48


def test_an_image_of_one_pixel_gets_a_score(fitted):
    assert np.isfinite(fitted.predict(np.zeros((1, 1, 1), np.uint8)).score)


def test_the_second_backbone_is_turned_off_as_the_manual_says():
    typed = parse_assignments(["second_backbone=none"])
    settings = resolve(model_card("patchcore"), suite_card("anomaly"), "quick", typed)
    assert settings.overrides == {"second_backbone": "none"}
