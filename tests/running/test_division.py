import pytest

from bench.adapters.common.settings import DetectorRecipe
from bench.cards.models import model_card
from bench.cards.profiles import PROFILES
from bench.cards.suites import suite_card, suite_cards
from bench.core.errors import BadInput
from bench.running.planning.division import departures
from bench.running.planning.settings import resolve

DETECTION = [suite for suite in suite_cards().values() if suite.task == "detection"]
YOLO = 'extends = "yolo11n"\n[settings]\n'


def nothing_derived(settings, given):
    return {}


def departures_of(model, /, profile="quick", suite="neu_det", **overrides):
    card, suite = model_card(model), suite_card(suite)
    return departures(card, resolve(card, suite, profile, overrides), suite, profile, nothing_derived)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("suite", DETECTION, ids=lambda suite: suite.name)
def test_rows_of_a_closed_board_differ_in_no_shared_setting_but_the_learning_rate(suite, profile):
    own_backbone = {"backbone", "backbone_stages", "backbone_rate", "weights", "frozen_stages"}
    shared = DetectorRecipe.model_fields.keys() - {"learning_rate"}
    shared -= set() if profile == "quick" else own_backbone
    cards = [model_card(name) for name in suite.models]
    resolved = [resolve(card, suite, profile, {}) for card in cards]

    for card, settings in zip(cards, resolved, strict=True):
        assert {key: settings.recorded[key] for key in shared} == {
            key: resolved[0].recorded[key] for key in shared
        }
        assert departures(card, settings, suite, profile, nothing_derived) == {}


@pytest.mark.parametrize(
    "change",
    [{"steps": 7}, {"ema": 0.0}, {"weights": "random"}, {"backbone": "resnet34"}, {"learning_rate": 0.0123}],
)
def test_a_changed_shared_setting_is_named(change):
    assert departures_of("fpn", **change) == change


def test_a_models_own_design_and_a_rate_of_the_grid_stay_closed():
    for rate in suite_card("neu_det").learning_rates("quick"):
        assert departures_of("fpn", learning_rate=rate, box_loss="l1", channels=32) == {}


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("fpn", {"depth": 50}),
        ("millnet", {"blocks": [2, 2, 2]}),
        ("yolo11n", {"backbone": "native"}),
        ("ssd", {"backbone": "native"}),
        ("yolo11n", {"model": "best.pt"}),
    ],
)
def test_a_setting_of_the_native_backbone_keeps_that_backbone(model, change):
    assert departures_of(model, **change)["backbone"] == "native"


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("yolo11n", {"backbone": "native"}),
        ("fpn", {"depth": 101}),
        ("millnet", {"backbone": "native", "frozen_stages": 2}),
    ],
)
def test_what_selects_the_native_backbone_stays_in_the_command_that_repeats_the_run(model, change):
    assert resolve(model_card(model), suite_card("neu_det"), "quick", change).overrides == change


def test_a_users_card_gets_the_budget_of_the_built_in_ones(project):
    (project.folder / "adapters").mkdir(exist_ok=True)
    (project.folder / "adapters" / "mine.toml").write_text(YOLO + 'model = "yolov8n.yaml"')
    (project.folder / "adapters" / "longer.toml").write_text(YOLO + "steps = 9000")
    (project.folder / "adapters" / "looped.toml").write_text('title = "L"\nadapter = "l.py:L"')

    assert [departures_of("mine", profile) for profile in PROFILES] == [{}] * len(PROFILES)
    assert departures_of("longer") == {"steps": 9000}
    assert departures_of("looped") is None


@pytest.mark.parametrize("unused", [{"weights": "best.pt"}, {"frozen_stages": 1}])
def test_a_native_yolo_refuses_the_settings_that_it_would_ignore(unused):
    with pytest.raises(BadInput, match="are for a timm `backbone`"):
        departures_of("yolo11n", backbone="native", **unused)


def test_a_loop_of_its_own_is_open_whatever_its_schema(project):
    (project.folder / "adapters" / "own.py").write_text(
        "from toy import Toy\n"
        "class Own(Toy):\n"
        "    def __init__(self, setup):\n"
        "        self.settings, self.threshold = {'fault': ''}, 128\n"
        "    def fit(self, train, val, training): pass\n"
    )
    card = 'title = "Own"\nadapter = "own.py:Own"\nschema = "bench.adapters:TorchSettings"'
    (project.folder / "adapters" / "own.toml").write_text(card)

    assert project.run("--models", "own", "--profile", "smoke").exit_code == 0
    assert [record.division for record in project.records()] == ["open"]


def test_every_yaml_of_a_grid_is_checked_for_a_backbone_that_the_trunk_would_replace(project):
    rows = "backbone: [[-1, 1, Conv, [24, 7, 2]]]\nhead: [[[0], 1, Detect, [nc]]]"
    (project.folder / "changed.yaml").write_text(rows)
    grid = "--grid", "model=changed.yaml,yolo11n.yaml"
    result = project.run("--models", "yolo11n", "--set", "weights=random", "--set", "steps=1", *grid)
    assert result.exit_code == 2 and "changed.yaml" in result.output and not project.records()
