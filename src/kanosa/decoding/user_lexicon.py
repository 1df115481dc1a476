"""A user's own pronunciations for an alignment, whose phones come back as she spelt them."""

import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from kanosa.decoding.results import Alignment, Interval
from kanosa.errors import refuse_all, require
from kanosa.language import borrowing
from kanosa.language.ipa import UNITS, as_units
from kanosa.language.lexicon import ANY_PHONE, Pronunciation, joined
from kanosa.language.lexicon_files import read_lexicon
from kanosa.model.model import Model
from kanosa.notices import MOST_SHOWN, warn

_NOISE = "spn"  # As Kaldi and the Montreal Forced Aligner call it.
_log = logging.getLogger(__name__)

type _Way = tuple[tuple[str, ...], tuple[int, ...], float]
"""A model's units, the place of the user's phone that each stands for, and their log weight."""


def _ipa_in_units(phone: str, units: Collection[str]) -> tuple[Pronunciation, ...]:
    """Return the ways to say one phone of the IPA in a model's units, or none if it cannot."""
    if all(unit in units for unit in UNITS):
        return (Pronunciation(as_units([phone])),)
    if not borrowing.has_english_phones(units):
        return ()
    # English has nothing for a click or a tone, whose time so goes to its neighbours.
    return borrowing.borrowed([phone]) or (Pronunciation(()),)


class UserLexicon:
    """Says words in a model's units, by a lexicon of its own phones or of the IPA."""

    def __init__(self, path: Path, model: Model, words: Iterable[str]) -> None:
        require(model.kind.has_phones, "a lexicon needs a model of phones, such as en")
        lexicon, self._units = read_lexicon(path, keep_stress=True), model.inventory.units
        entries = {word: lexicon[word] for word in words if word in lexicon}
        users = {p: word for word, own in entries.items() for units, _ in own for p in units}
        if not entries:
            _log.warning("%s has none of the transcripts' words.", path)
        # The whole lexicon decides, since a few letters could be either the IPA's or the model's.
        every = {phone for _, (units, _) in lexicon for phone in units}
        ipa = set(filter(borrowing.is_ipa, every))
        telling = [p for p in ipa if (len(p) == 1 or not p.isascii()) and not self._own_unit(p)]
        model_takes_ipa = bool(_ipa_in_units("a", self._units))
        self._is_ipa = model_takes_ipa and len(telling) > len(every - ipa)
        lack = "the IPA, in which it is written," if self._is_ipa else "the model"
        refuse_all(
            [
                f"{path}: {lack} has no phone {phone}; mend the entry of {word}"
                for phone, word in sorted(users.items())
                if not self._nearest(phone)
            ],
            "phones cannot be used",
        )
        self._spellings: dict[tuple[str, tuple[str, ...]], list[tuple[int, str]]] = {}
        self.pronunciations: dict[str, tuple[Pronunciation, ...]] = {}
        """The ways to say each of the words that the lexicon has."""
        for word, variants in entries.items():
            weights = {}
            for spelling, weight in variants:
                for units, places, cost in self._ways(spelling):
                    if units not in weights:
                        weights[units] = weight + cost
                        self._spellings[word, units] = [(at, spelling[at]) for at in places]
            if weights:
                self.pronunciations[word] = tuple(map(Pronunciation._make, weights.items()))
        mute = (word for word in entries if word not in self.pronunciations)
        heading = f"{path} gives these words no sound that the model has, so they go by spelling"
        warn(_log, heading, mute, MOST_SHOWN)

    def added_to(self, model: Model) -> Model:
        """Return the model with these pronunciations in the place of its own."""
        return replace(model, inventory=model.inventory.with_words(self.pronunciations))

    def relabelled(self, alignment: Alignment) -> Alignment:
        """Give the phones the lexicon's names. Units that stand for one phone become one."""
        return alignment._replace(phones=tuple(self._phones(alignment)))

    def _phones(self, alignment: Alignment) -> Iterator[Interval]:
        phones, first = alignment.phones, 0
        for word in alignment.words:
            stop = first
            while stop < len(phones) and phones[stop].start < word.end:
                stop += 1
            own, first = phones[first:stop], stop
            names = self._spellings.get((word.label, tuple(phone.label for phone in own)))
            rows = zip(names or enumerate(phone.label for phone in own), own, strict=True)
            for (_, name), group in groupby(rows, lambda row: row[0]):
                _, parts = zip(*group, strict=True)
                yield Interval(name, parts[0].start, parts[-1].end)

    def _ways(self, spelling: tuple[str, ...]) -> Iterator[_Way]:
        # Each unit carries its phone's place through the joining, as in "2 AH".
        parts = (
            [
                Pronunciation(tuple(f"{place} {unit}" for unit in units), weight)
                for units, weight in self._nearest(phone)
            ]
            for place, phone in enumerate(spelling)
        )
        for numbered, weight in joined(parts):
            places, units = zip(*(each.split(" ", 1) for each in numbered), strict=True)
            yield units, tuple(map(int, places)), weight

    def _nearest(self, phone: str) -> tuple[Pronunciation, ...]:
        if self._is_ipa and phone != _NOISE:
            return _ipa_in_units(phone, self._units) if borrowing.is_ipa(phone) else ()
        return (Pronunciation((unit,)),) if (unit := self._own_unit(phone)) else ()

    def _own_unit(self, phone: str) -> str | None:
        if phone == _NOISE and phone not in self._units:
            return ANY_PHONE
        names = (own for name in (phone, phone.rstrip("012")) for own in (name, name.upper()))
        return next((name for name in names if name in self._units), None)
