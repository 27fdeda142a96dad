import shlex
import sys
from pathlib import Path

import pytest

from bench.cards.models import ModelCard
from bench.cards.suites import SuiteCard
from bench.core.assignments import parse_assignments
from bench.core.errors import BadInput
from bench.records.commands import run_command
from bench.running.planning.recipe import make_recipe, own_source
from bench.running.planning.settings import fetch, resolve, share_out

SCHEMA = """
from pydantic import BaseModel, ConfigDict, PositiveInt
from bench.core.errors import BadInput

class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")
    a: PositiveInt = 1
    b: int = 1
    c: int = 1
    d: int = 1
    e: int = 1
    f: int = 1
    g: int = 1
    weights: str = ""
    checkpoint_seconds: float = 60

    def fetch(self):
        raise BadInput(f"{self.weights} cannot be had")
"""
SUITE = SuiteCard(name="mill", title="Mill", models=["net"])


@pytest.fixture
def card(tmp_path, monkeypatch):
    folder = tmp_path / "adapters"
    folder.mkdir()
    (folder / "schema.py").write_text(SCHEMA)
    (folder / "net.py").write_text("class Net: ...\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    fields = {
        "name": "net",
        "folder": folder,
        "title": "Net",
        "adapter": "net.py:Net",
        "schema": "schema.py:Settings",
    }
    return lambda **more: ModelCard(**(fields | more))


def recipe(card, **overrides):
    return make_recipe(card, resolve(card, SUITE, "quick", overrides)).hash


def counts(card, file):
    """Whether an edit to the file changes the recipe."""
    before = recipe(card)
    with Path(file).open("a") as source:
        source.write("y = 2\n")
    return recipe(card) != before


def test_each_layer_of_settings_wins_over_those_before(card):
    def layer(value, keys):
        return dict.fromkeys(keys, value)

    suite = SUITE.model_copy(
        update={"settings": layer(2, "bcdefgz"), "profiles": {"quick": layer(3, "cdefg")}}
    )
    quick = layer(5, "efg") | {"suites": {"mill": layer(6, "fg"), "other": layer(9, "abc")}}
    net = card(settings=layer(4, "defg"), profiles={"quick": quick, "paper": layer(9, "abc")})

    settings = resolve(net, suite, "quick", {"g": "7", "a": 1})

    assert [settings.values[key] for key in "abcdefg"] == [1, 2, 3, 4, 5, 6, 7]
    assert settings.overrides == {"g": 7}


def test_a_default_that_is_set_against_the_data_counts_as_a_change(card):
    def derive(values, given):
        return {} if "a" in given else {"a": 5}

    usual, pinned = (resolve(card(), SUITE, "quick", given, derive) for given in ({}, {"a": 1}))

    assert (usual.values["a"], usual.recorded["a"], usual.derived, usual.overrides) == (5, 5, {"a": 5}, {})
    assert (pinned.values["a"], pinned.overrides) == (1, {"a": 1})


def test_a_usual_value_stays_in_the_command_if_another_change_would_move_it(card):
    def derive(values, given):
        return {} if "a" in given else {"a": values["b"]}

    assert resolve(card(), SUITE, "quick", {"a": 1, "b": 2}, derive).overrides == {"a": 1, "b": 2}
    assert resolve(card(), SUITE, "quick", {"a": 1, "c": 2}, derive).overrides == {"c": 2}


def test_a_recorded_command_gives_its_settings_back():
    overrides = {"config": {"queries": 50, "neck": None}, "views": [[2, 0.25]], "name": "7"}

    words = shlex.split(run_command("mill", "net", "quick", [0], "cpu", None, "auto", overrides))

    assert parse_assignments(word for word in words if "=" in word) == overrides


def test_values_are_read_as_users_type_them():
    typed = ["a=3", "b = 1e-3", "c=True", "d=resnet18", "e=[1, 2]", 'f="7"', "net.g=x=y", "h=None"]

    assert parse_assignments(typed) == {
        **{"a": 3, "b": 0.001, "c": True, "d": "resnet18", "e": [1, 2], "f": "7", "net.g": "x=y", "h": None}
    }


def test_an_override_goes_to_the_models_that_know_it(card):
    cards = [card(), card(name="plain", schema=None, settings={"a": 1, "z": 1})]

    shares = share_out({"plain.a": 3, "a": 2, "z": 4}, cards)

    assert shares == {"net": {"a": 2}, "plain": {"a": 3, "z": 4}}
    with pytest.raises(BadInput, match="Unknown setting 'z'"):
        share_out({"net.z": 1}, cards)


def test_the_schema_refuses_values_and_fetches_weights(card):
    with pytest.raises(BadInput, match="'a': Input should be greater than 0, not 0"):
        resolve(card(), SUITE, "quick", {"a": 0})
    with pytest.raises(BadInput, match="Did you mean 'weights'"):
        resolve(card(settings={"wieghts": ""}), SUITE, "quick", {})
    with pytest.raises(BadInput, match="resnet cannot be had"):
        fetch(card(), resolve(card(), SUITE, "quick", {"weights": "resnet"}))


def test_a_file_counts_by_content_and_is_recorded_as_it_was_named(card, tmp_path):
    net = card(settings={"weights": "w.bin"})
    (net.folder / "w.bin").write_text("one")
    (tmp_path / "mine.bin").write_text("one")

    of_card, of_user = (resolve(net, SUITE, "quick", given) for given in ({}, {"weights": "mine.bin"}))

    assert (of_card.values["weights"], of_card.recorded["weights"]) == (str(net.folder / "w.bin"), "w.bin")
    assert (of_user.values["weights"], of_user.recorded["weights"]) == (
        str(tmp_path / "mine.bin"),
        "mine.bin",
    )
    before = recipe(net)
    assert recipe(net, weights="mine.bin") == recipe(net, checkpoint_seconds=1) == before
    (net.folder / "w.bin").write_text("two")
    assert recipe(net) != before


def test_the_recipe_follows_the_users_own_imports_and_no_library(card, tmp_path):
    net = card()
    (net.folder / "net.py").write_text(
        "import fancy\nclass Net:\n    def fit(self):\n        from parts.head import x\n"
    )
    library = tmp_path / "site-packages"
    for name in ("parts/__init__.py", "parts/loss.py", "parts/unused.py", "site-packages/fancy.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x = 1\n")
    (tmp_path / "parts/head.py").write_text("from .loss import x\n")
    sys.path.append(str(library))

    assert not counts(net, "parts/unused.py") and not counts(net, library / "fancy.py")
    assert counts(net, "parts/loss.py") and counts(net, "parts/__init__.py")


@pytest.mark.parametrize("edited", ["adapters/bases/base.py", "my_necks/gated.py", "adapters/anchors.yaml"])
def test_the_recipe_follows_what_a_config_names(card, tmp_path, edited):
    files = {
        "adapters/config.py": "_base_ = ['./bases/base.py', 'mmdet::x/y.py']\nanchors = 'anchors.yaml'\n",
        "adapters/bases/base.py": "custom_imports = dict(imports=['my_necks.gated'])\n",
        "adapters/anchors.yaml": "",
        "my_necks/gated.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    assert counts(card(settings={"weights": "config.py"}), edited)


@pytest.mark.parametrize(
    ("value", "edited"),
    [
        (["a.npy"], "adapters/a.npy"),
        ({"start": "plain"}, "plain"),
        ("folder", "folder/model.safetensors"),
        ("child.yaml", "adapters/base.yaml"),
        ("necks", "adapters/necks.py"),
    ],
)
def test_the_recipe_follows_whatever_a_setting_names(card, tmp_path, value, edited):
    (tmp_path / edited).parent.mkdir(exist_ok=True)
    (tmp_path / edited).touch()
    (tmp_path / "adapters/child.yaml").write_text("_base_: base.yaml")

    assert counts(card(schema=None, settings={"thing": value}), edited)


def test_a_word_in_an_adapter_is_no_import(card, tmp_path):
    (tmp_path / "adapters/net.py").write_text("class Net:\n    limit = 'memory'\n")
    (tmp_path / "memory.py").write_text("def (\n")

    assert not counts(card(), "memory.py")


def test_a_revision_is_a_new_recipe_and_a_moved_module_of_ours_is_not(card):
    ours = card(adapter="bench.adapters.protocol:Setup")

    assert recipe(card(revision=2)) != recipe(card())
    assert recipe(card(adapter="bench.adapters:Setup")) == recipe(ours)


def test_own_source_follows_the_adapters_file(card):
    before = own_source(card())
    (card().folder / "net.py").write_text("class Net:\n    depth = 2\n")

    assert "" != before != own_source(card())
    assert own_source(card(adapter="bench.adapters.millnet.detector:MillnetDetector", schema=None)) == ""
