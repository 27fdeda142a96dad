import sys

import pytest

from bench.cards.models import find_models, model_card
from bench.cards.profiles import PROFILES
from bench.cards.suites import suite_card, suite_cards
from bench.core.errors import BadInput
from bench.running.planning.settings import resolve

CARD = 'title = "Détecteur"\nadapter = "net.py:Net"\n'


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "adapters").mkdir()
    return tmp_path / "adapters"


def test_every_built_in_model_has_valid_settings_for_its_suites():
    assert not find_models().broken
    cards = find_models().cards
    for suite in suite_cards().values():
        for name in suite.models:
            assert cards[name].task == suite.task
            assert all(resolve(cards[name], suite, profile, {}).values for profile in PROFILES)


def test_a_card_as_windows_saves_it(own):
    (own / "net.toml").write_text(CARD, encoding="utf-8-sig", newline="\r\n")

    assert model_card("net").title == "Détecteur"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CARD.replace("title", "Title").encode(), "Did you mean 'title'"),
        (b'title = "Net"', "'adapter' is missing"),
        (CARD.replace(":", ".").encode(), "file.py:Class"),
        (f"{CARD}[profiles.quik]".encode(), "Did you mean 'quick'"),
        (f"{CARD}[profiles.quick]\nsuites = 3".encode(), r"profiles\.quick\.suites"),
        (f'{CARD}task = "segmentation"'.encode(), "Valid: anomaly, detection, sequence"),
        (f'{CARD}name = "other"'.encode(), "remove 'name'"),
        (f"{CARD}[settings]\nrate = 0,5".encode(), "line 4"),
        (CARD.encode("cp1252"), "UTF-8"),
        (b"a = " + b"[" * 5000, "nested"),
        (b"#" * 1_000_001, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_card_is_named_and_breaks_no_other(own, content, message):
    (own / "net.toml").write_bytes(content)
    (own / "good.toml").write_text(CARD, encoding="utf-8")

    with pytest.raises(BadInput, match=rf"net\.toml.*{message}"):
        model_card("net")
    assert model_card("good").origin == "./adapters"


def test_an_own_card_replaces_a_built_in_one_even_when_it_is_broken(own):
    (own / "scfpn.toml").write_text(CARD, encoding="utf-8")
    assert model_card("scfpn").folder == own

    (own / "scfpn.toml").write_text("title =")
    with pytest.raises(BadInput, match="not valid TOML"):
        model_card("scfpn")


@pytest.mark.parametrize(("pixels", "cap"), [(200 * 200, 100), (1024 * 1024, 100), (1024 * 4096, 400)])
def test_the_cap_on_detections_scales_with_the_frame(pixels, cap):
    assert suite_card("neu_det").detection_cap(pixels) == cap


def test_a_suite_of_ones_own_keeps_the_smoke_budget(tmp_path):
    path = tmp_path / "line2.toml"
    path.write_text('title = "Line 2"\nmodels = ["millnet"]\n[settings]\nsteps = 5000\n')
    ours, theirs = suite_card("custom"), suite_card(str(path))
    assert theirs.settings_for("smoke") == ours.settings_for("smoke")
    assert theirs.settings_for("quick") == suite_card("custom").settings_for("quick") | {"steps": 5000}


def test_a_card_that_extends_another_changes_only_what_it_sets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cards = {
        "a_wider": 'extends = "mine"\nprofiles.quick.hidden = 7',
        "mine": 'extends = "fpn"\nsettings.steps = 5',
        "ssd": 'extends = "ssd"\nsettings.steps = 6',
        "egg": 'extends = "hen"',
        "hen": 'extends = "egg"',
        "typo": 'extends = "fnp"',
    }
    (tmp_path / "adapters").mkdir(exist_ok=True)
    for name, text in cards.items():
        (tmp_path / f"adapters/{name}.toml").write_text(text)

    found = find_models()

    base, wider = found.named("fpn"), found.named("a_wider")
    assert wider.settings_for("quick", "neu_det") == base.settings_for("quick", "neu_det") | {
        "steps": 5,
        "hidden": 7,
    }
    assert (wider.title, wider.adapter, wider.family) == ("a_wider", base.adapter, "fpn")
    assert found.named("ssd").settings_for("paper", "")["steps"] == 6
    assert "circle" in found.broken["egg"] and "Did you mean 'fpn'" in found.broken["typo"]


def test_all_stands_for_every_model_of_the_task(own):
    (own / "net.toml").write_text(CARD, encoding="utf-8")
    names = [card.name for card in find_models().chosen(["net", "all"], "detection")]

    assert names[0] == "net" and len(set(names)) == len(names)
    assert {"fpn", "rtdetr"} < set(names) and "vgg16" not in names

    (own / "fpn.toml").write_text("title = ", encoding="utf-8")
    with pytest.raises(BadInput, match=r"fpn\.toml is not valid TOML"):
        find_models().chosen(["all"], "detection")
