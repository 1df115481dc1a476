"""From a corpus of running speech to frames and words."""

from collections.abc import Mapping, Sequence
from itertools import chain

from kanosa.audio.clips import MOST_SENTENCE_SECONDS, NotAWordError
from kanosa.corpus import Recording
from kanosa.corpus.listening import Heard, listen
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError
from kanosa.features import Analyser, FrontEnd
from kanosa.features.warping import warped_by
from kanosa.training.course import Utterance
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions
from kanosa.training.takes import at_lowest_rate
from kanosa.workers import Workers, chunks


def read_utterances(
    recordings: Sequence[Recording],
    transcripts: Sequence[Sequence[str]],
    options: TrainingOptions,
    workers: Workers,
    warps: Mapping[Recording, float] | None = None,
) -> tuple[Analyser, list[Utterance]]:
    # Sorted, so that the order of a manifest's rows cannot change the model.
    pairs = zip(recordings, transcripts, strict=True)
    rows = sorted(pairs, key=lambda row: (str(row[0].audio), row[0].start, row[1]))
    ordered = [recording for recording, _ in rows]

    def analyse(rate: int) -> tuple[list[Heard], list[int], list[str]]:
        front_end, heard, problems = front_end_for(options, rate), [], []

        def listen_to(group: Sequence[Recording]) -> list[Heard | KanosaError]:
            if warps and isinstance(front_end, FrontEnd):
                own = (warped_by(front_end, warps[recording]) for recording in group)
                return [next(listen([r], f, f)) for r, f in zip(group, own, strict=True)]
            with turn_to_read(group if isinstance(front_end, FrontEnd) else []):
                return list(listen(group, front_end, front_end))

        outcomes = chain.from_iterable(workers.map(listen_to, chunks(ordered, 32), "Reading"))
        for recording, outcome in zip(ordered, outcomes, strict=True):
            if isinstance(outcome, KanosaError):
                problems.append(str(outcome))
            elif outcome.seconds > MOST_SENTENCE_SECONDS:
                problems.append(f"{recording.name}: {NotAWordError.overlong(outcome.seconds)}")
            else:
                heard.append(outcome)
        return heard, [each.rate for each in heard], problems

    rate, heard = at_lowest_rate(ordered[0], analyse)
    utterances = [Utterance(*row, each.speech) for row, each in zip(rows, heard, strict=True)]
    return front_end_for(options, rate), utterances
