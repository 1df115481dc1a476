"""Decoding a speaker's recordings together: one warp, and passes of unsupervised adaptation."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain

from kanosa.adaptation.methods import AdaptationUtterance, adapted, suitable_methods
from kanosa.corpus import Recording
from kanosa.corpus.analysis import Source
from kanosa.decoding.interface import Outcome, UtteranceDecoder, rereadable
from kanosa.decoding.results import Result
from kanosa.errors import require
from kanosa.workers import Workers

_LEAST_CONFIDENCE = 0.3
_PASSES = 2


def decode_by_speaker(
    decoder: UtteranceDecoder, sources: Sequence[Source], adapt: bool, workers: Workers
) -> list[Outcome]:
    """Decode each speaker's recordings together, and return the outcomes in the given order."""
    places = defaultdict[str, list[int]](list)
    for place, source in enumerate(sources):
        places[source.speaker if isinstance(source, Recording) else ""].append(place)
    require(
        len(places.get("", ())) <= 1,
        "following each speaker needs a speaker for every recording; give a manifest with a "
        "speaker column",
    )
    speakers = [[sources[place] for place in own] for own in places.values()]
    found = workers.spread(lambda own: _decode_speaker(decoder, own, adapt), speakers, "Speakers")
    outcomes = dict(zip(chain(*places.values()), chain.from_iterable(found), strict=True))
    return [outcomes[place] for place in range(len(sources))]


def is_worth_learning(result: Result) -> bool:
    """Tell whether a result's words are sure enough to stand in for a transcript."""
    confidences = [word.confidence for word in result.words]
    return bool(confidences) and sum(confidences) >= _LEAST_CONFIDENCE * len(confidences)


def _decode_speaker(
    decoder: UtteranceDecoder, sources: Sequence[Source], adapt: bool
) -> list[Outcome]:
    """Each further pass adapts the first model anew, to the words of the pass before."""
    sources = list(map(rereadable, sources))
    factor = decoder.warp_of(sources)
    warped, outcomes = decoder.at_warp(factor), decoder.decode_at(factor, sources)
    frames = cache(lambda index: warped.front_end_frames(sources[index]))
    for _ in range(_PASSES * adapt):
        utterances = [
            AdaptationUtterance(frames(index), [word.word for word in result.words])
            for index, result in enumerate(outcomes)
            if isinstance(result, Result) and is_worth_learning(result)
        ]
        methods = suitable_methods(warped.model, utterances, transcribed=False)
        personal = warped.with_model(adapted(warped.model, utterances, methods))
        outcomes = [
            each._replace(warp=factor) if isinstance(each, Result) else each
            for each in personal.decode(sources)
        ]
    return outcomes
