"""Teaching a phone model words from takes: each take gives its word more pronunciations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from kanosa.corpus import Recording
from kanosa.decoding.phone_recognition import PhoneRecognizer
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.errors import KanosaError, refuse_all
from kanosa.language.lexicon import Pronunciation
from kanosa.model.model import Model
from kanosa.workers import Workers, chunks

_MOST_VARIANTS = 48


def with_heard_words(
    model: Model, takes: Sequence[Recording], language: str | None, workers: Workers
) -> Model:
    """A word keeps the pronunciations that it had, or that its spelling gives."""
    model.acoustic.front_end.prepare()
    ear, vocabulary = PhoneRecognizer(model), Vocabulary(model, language)

    def listened(take: Recording) -> list[Pronunciation] | KanosaError:
        try:
            return ear(take)
        except KanosaError as error:
            return error

    groups = workers.map(lambda some: list(map(listened, some)), chunks(takes, 8), "Listening")
    heard, counts, faults = defaultdict[str, list[Pronunciation]](list), dict(model.takes), []
    for take, found in zip(takes, chain.from_iterable(groups), strict=True):
        if isinstance(found, KanosaError):
            faults.append(str(found))
        else:
            heard[word := vocabulary.known(take.text) or take.text] += found
            counts[word] = counts.get(word, 0) + 1
    refuse_all(faults, "recordings cannot be used")

    typed, spellings = vocabulary.extended(heard)
    lexicon = dict(model.inventory.lexicon)
    for word, new in heard.items():
        old = typed.inventory.lexicon[word] if word in spellings else ()
        variants = dict(reversed([*new, *old]))
        ranked = sorted(variants.items(), key=lambda variant: -variant[1])[:_MOST_VARIANTS]
        lexicon[word] = tuple(Pronunciation(*variant) for variant in ranked)
    if model.g2p and model.is_universal and not model.g2p.language:
        model = replace(model, g2p=model.g2p.speaking(language, model.inventory.units))
    # A bundled model has no words of its own, so those that it is taught are what it expects.
    ngram = model.ngram if model.inventory.words else None
    return replace(
        model, inventory=replace(model.inventory, lexicon=lexicon), takes=counts, ngram=ngram
    )
