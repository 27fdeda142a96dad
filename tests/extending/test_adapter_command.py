import json
import shutil

import pytest
from typer.testing import CliRunner

from bench.cli import app
from tests.support import pixel_classifier
from tests.support.guides import write_guide_files

CARD = 'title = "Mine"\nadapter = "mine.py:Faulty"\nsettings = { steps = 40, learning_rate = 2.0 }'
FAULTY = """
import numpy as np
from sound import Detector

class Faulty(Detector):
    def predict(self, image):
        boxes, scores, labels = super().predict(image)
        height, width = image.shape[:2]
        corners, sizes = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
        {prediction}
        return boxes, scores, labels

    {method}
"""


def bench(*arguments):
    return CliRunner().invoke(app, ["adapter", *arguments], catch_exceptions=False)


def failures(folder, prediction="", method=""):
    (folder / "adapters").mkdir()
    shutil.copy(pixel_classifier.__file__, folder / "adapters" / "sound.py")
    (folder / "adapters" / "mine.py").write_text(FAULTY.format(prediction=prediction, method=method))
    (folder / "adapters" / "mine.toml").write_text(CARD)
    result = bench("check", "mine", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == (not report["passed"])
    return {check["check"]: check["detail"] for check in report["checks"] if check["status"] == "failed"}


def test_a_new_adapter_is_the_guides_main_example(own_folder):
    (guide := own_folder / "guide").mkdir()
    write_guide_files(guide)
    assert bench("new", "mine").exit_code == 0
    for name in ("adapters/mine.toml", "adapters/mine.py"):
        written = (own_folder / name).read_text()
        assert written == (guide / name).read_text() and len(written.splitlines()) < 40


@pytest.mark.parametrize("existing", ["mine.py", "mine.toml"])
def test_new_overwrites_nothing(own_folder, existing):
    (own_folder / "adapters").mkdir()
    (own_folder / "adapters" / existing).write_text("my work")
    result = bench("new", "mine")
    assert result.exit_code == 2 and "already exists" in result.stderr
    assert {path.name: path.read_text() for path in own_folder.rglob("*.*")} == {existing: "my work"}


@pytest.mark.parametrize(
    "arguments", [["scfpn"], ["SCFPN"], ["my model"], ["a/b"], ["v1.2"], ["mine", "--from", "absent.pt"]]
)
def test_new_refuses(own_folder, arguments):
    assert bench("new", *arguments).exit_code == 2
    assert not list(own_folder.iterdir())


@pytest.mark.parametrize(
    ("fault", "explanation"),
    [
        ("boxes = boxes / ([width, height] * 2)", "boxes are normalised to 0..1."),
        ("boxes = np.hstack([corners, sizes])", "boxes are xywh"),
        ("boxes = np.hstack([corners + sizes / 2, sizes])", "boxes are cxcywh"),
        ("boxes = np.hstack([corners + sizes / 2, sizes]) / ([width, height] * 2)", "0..1 and cxcywh"),
        ("boxes = boxes[:, [1, 0, 3, 2]]", "boxes are yxyx"),
        ("boxes = boxes * [1.25, 2.5, 1.25, 2.5]", "resized image, about 1.25 times as wide and 2.50"),
        ("labels = labels + 1", "shifted by +1."),
        ("labels = labels - 1", "shifted by -1."),
        ("labels = 1 - labels", "in another order"),
        ("scores = scores * np.nan", "a score that is not finite"),
        ("boxes = boxes + np.inf", "a box that is not finite"),
        ("scores = scores * 100", "chances from 0 to 1"),
        (
            "boxes, labels = np.vstack([boxes, *[boxes + 40] * 3]), np.tile(labels, 4); "
            "scores = 1 - np.concatenate([scores, *[scores / 9] * 3])",
            "wrong way round",
        ),
        ("return None", "must return Detections"),
        ("return {'boxes': boxes, 'scores': scores, 'labels': labels}", "must return Detections"),
        ("scores = scores[:, None]", "shapes (n, 4), (n,) and (n,)"),
        ("boxes = boxez", "mine.py, line 10: boxes = boxez"),
    ],
)
def test_faulty_predictions_are_explained(own_folder, fault, explanation):
    found = failures(own_folder, prediction=fault)
    assert list(found) == ["predicts"]
    assert explanation in found["predicts"]


def reseeded(seed):
    return f"def fit(self, *more): self.random = np.random.default_rng({seed}); super().fit(*more)"


@pytest.mark.parametrize(
    ("method", "check", "explanation"),
    [
        ("load = None", "builds", "lacks the method load"),
        ("def fit(self, a, b, training): training.report(1, 2, {'x': np.nan})", "fits", "diverged"),
        ("def fit(self, *more): pass", "predicts", "does not find the defects"),
        ("def load(self, folder): pass", "reloads", "predicts something else"),
        (reseeded("42"), "seed", "seeds 0 and 1 give the same"),
        (reseeded(""), "seed", "two runs with seed 0 differ"),
    ],
)
def test_faulty_methods_are_explained(own_folder, method, check, explanation):
    found = failures(own_folder, method=method)
    assert list(found) == [check]
    assert explanation in found[check]


def test_a_random_prediction_is_explained(own_folder):
    assert "training mode" in failures(own_folder, "boxes = boxes + np.random.rand()")["repeats"]


def test_an_adapter_for_grey_alone_is_caught(own_folder):
    assert list(failures(own_folder, "image.reshape(height, width)")) == ["colour"]


def test_a_model_without_chance_may_say_so_and_print(own_folder):
    assert failures(own_folder, "print('hello')", f"uses_seed = False\n    {reseeded('42')}") == {}


CLASSIFIER = """
from bench.core.sequences import Verdict

class Dark:
    uses_seed = False
    def __init__(self, setup): pass
    fit = save = load = lambda *arguments: None
    def predict(self, strip): return Verdict({score})
"""


@pytest.mark.parametrize(
    ("score", "said"),
    [
        ("strip.min() < 60", "keeps the contract"),
        ("strip.min() > 60", "wrong way round"),
        ("0.9", "did not learn"),
        ("7", "from 0 to 1"),
    ],
)
def test_a_classifier_is_checked_on_strips(own_folder, score, said):
    (own_folder / "adapters").mkdir()
    (own_folder / "adapters/dark.py").write_text(CLASSIFIER.format(score=score))
    (own_folder / "adapters/dark.toml").write_text(
        'title = "Dark"\ntask = "sequence"\nadapter = "dark.py:Dark"'
    )
    assert said in bench("check", "dark").stdout
