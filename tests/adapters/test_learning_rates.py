import pandas as pd

from bench.cards.models import BUILT_IN, find_models
from bench.cards.suites import suite_card
from tests.adapters.rate_search import TABLE


def test_every_detector_keeps_the_rate_that_validated_best():
    scores = pd.read_csv(TABLE, index_col="model").rename(columns=float)
    cards = [card for card in find_models().chosen(["all"], "detection") if card.origin == BUILT_IN]

    assert list(scores.columns) == suite_card("neu_det").learning_rates("quick")
    assert scores.idxmax(axis=1).to_dict() == {
        card.name: card.settings_for("quick", "neu_det")["learning_rate"] for card in cards
    }
