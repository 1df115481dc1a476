"""How each kind of hybrid is shaped, trained and searched."""

from typing import NamedTuple

from kanosa.model.model import SearchSettings


class Plan(NamedTuple):
    width: int
    steps: tuple[int, ...]
    bottleneck: int
    dropout: float
    masks_bands: bool
    """Whether neighbouring values of a frame are neighbouring frequencies."""
    copies: int
    epochs: int
    search: SearchSettings


PLANS = {
    "encoder": Plan(
        width=384,
        steps=(1, 2, 3),
        bottleneck=160,
        dropout=0.1,
        masks_bands=False,
        copies=1,
        epochs=2,
        search=SearchSettings(
            lm_weight=14, word_penalty=15, beam=220, confidence_scale=0.1, grammar_penalty=30
        ),
    ),
    "fbank": Plan(
        width=320,
        steps=(1, 1, 2, 3, 3, 3),
        bottleneck=192,
        dropout=0,
        masks_bands=True,
        copies=3,
        epochs=5,
        search=SearchSettings(
            lm_weight=20, word_penalty=20, beam=300, confidence_scale=0.07, grammar_penalty=45
        ),
    ),
}
