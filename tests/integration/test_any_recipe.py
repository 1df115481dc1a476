"""The recipe of `any`: its network is the model that Kanosa runs, and shares by features."""

import numpy as np
import torch

from kanosa.arrays import Ragged
from kanosa.training.hybrid.priors import PRIOR_SCALE
from recipes.any_language.network import Network
from recipes.any_language.states import STATES, feature_table, states_of


def test_the_model_scores_as_the_network_does():
    torch.manual_seed(0)
    network, frames = Network("small").eval(), torch.randn(1, 30, 384)
    for table in (network.by_feature, network.by_letter):
        torch.nn.init.normal_(table, std=0.05)
    log_priors = torch.randn(STATES).log_softmax(0)
    acoustic = network.as_model(log_priors).acoustic

    read = acoustic.transformed(Ragged.of([acoustic.front_end.projected(frames[0].numpy())])).values
    with torch.no_grad():
        expected = (network(frames)[0] + log_priors).log_softmax(1)
    np.testing.assert_allclose(acoustic.emissions.log_posteriors(read), expected, atol=0.03)
    spread = acoustic.emissions.log_priors[1:].std() / log_priors[1:].numpy().std()
    assert abs(spread - PRIOR_SCALE) < 0.01


def test_phones_differ_by_the_same_features_in_every_pair():
    table = feature_table()

    def change(one, other):
        return (table[states_of(other)[1]] - table[states_of(one)[1]]).tolist()

    assert change("k", "kʰ") == change("ʈ", "ʈʰ") != change("k", "k")
    assert change("t", "ʈ") == change("d", "ɖ") != change("d", "d")
