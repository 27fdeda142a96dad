"""A stored run is reused while its card's revision and settings stand, so its training must stand too."""

import json

import pytest

from tests.adapters.first_losses import CARDS, FILE, agree, declared, measure

RENEW = "run `python -m tests.adapters.first_losses` and commit first_losses.json"


@pytest.mark.parametrize("name", CARDS)
def test_a_model_trains_as_its_revision_did(name, tmp_path):
    if "transformers" in CARDS[name].adapter:
        pytest.importorskip("transformers")
    held, now = json.loads(FILE.read_text()).get(name), measure(CARDS[name], tmp_path)
    assert held and declared(held) == declared(now), f"The card of {name} is new or has changed: {RENEW}."
    assert agree(held, now), (
        f"The first losses of {name} were {held['losses']}, and are now {now['losses']}. If you meant to "
        f"change its training, raise `revision` in adapters/{name}.toml to {now['revision'] + 1}, "
        f"then {RENEW}."
    )
