"""The opposites that compete with typed words."""

import pytest

from kanosa.language.english import dictionary
from kanosa.language.opposites import opposites_of


@pytest.mark.parametrize(
    ("word", "opposite"),
    [
        ("on", "off"),
        ("lock", "unlock"),
        ("arm", "disarm"),
        ("activate", "deactivate"),
        ("चालू", "बंद"),
    ],
)
def test_each_of_a_pair_is_an_opposite_of_the_other(word, opposite):
    assert opposite in opposites_of(word, dictionary())
    assert word in opposites_of(opposite, dictionary())


@pytest.mark.parametrize("word", ["it", "unit", "light", "delight", "bit", "latte", "house"])
def test_letters_that_only_look_like_a_prefix_make_no_opposite(word):
    assert opposites_of(word, dictionary()) == []
