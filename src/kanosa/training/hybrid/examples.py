"""What a network learns from: frames, each with the state that a Gaussian model gave its moment."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.audio.pieces import cut_up
from kanosa.corpus import Recording
from kanosa.decoding.tracing import trace
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.features.speech import analyse
from kanosa.hmm.graph import Graph
from kanosa.language.network import transcript
from kanosa.model.model import Model
from kanosa.workers import Workers, chunks

_SHORTEST, _LONGEST = 1.0, 4.0  # Seconds. Live, a model never hears more at once.
_NOISE_ALONE = 0.03


class Example(NamedTuple):
    frames: Floats
    """float16, as hours of them are held."""
    states: Integers


class Maker(NamedTuple):
    teacher: Model
    analyser: Callable[[Floats], Floats]
    frame_seconds: float
    augment: Augmentation
    copies: int

    def __call__(self, recordings: Sequence[Recording], workers: Workers) -> list[Example]:
        """Each recording as it is, and altered copies of it in short parts."""
        vocabulary = Vocabulary(self.teacher)
        typed = {recording: vocabulary.words_in(recording.text) for recording in recordings}
        teacher, spellings = vocabulary.extended(chain.from_iterable(typed.values()))

        def examples(some: Sequence[Recording]) -> list[Example]:
            said = [[spellings[word] for word in typed[r] if word in spellings] for r in some]
            graphs = teacher.compile(list(map(transcript, said))).graphs
            return [
                example
                for recording, graph in zip(some, graphs, strict=True)
                for samples, states in self._aligned(recording, graph)
                for example in self._versions(samples, states)
            ]

        ordered = sorted(recordings, key=lambda r: (str(r.audio), r.start))
        return list(chain.from_iterable(workers.map(examples, chunks(ordered, 8), "Listening")))

    def _aligned(self, recording: Recording, graph: Graph) -> Iterator[tuple[Floats, Integers]]:
        teacher = self.teacher
        cut = cut_up(recording.blocks(), teacher.acoustic.front_end.rate)
        pieces = [piece for own, _ in cut for piece in own]
        frames = [
            speech.frames
            for speech in analyse(pieces, teacher.acoustic.front_end, teacher.acoustic.frames)
        ]
        emissions, beam = teacher.acoustic.emissions, teacher.search.beam
        if path := trace(graph, emissions, np.concatenate(frames), beam):  # Or it has been named.
            states = np.split(path.states.repeat(path.durations), np.cumsum(list(map(len, frames))))
            yield from zip((piece.samples for piece in pieces), states, strict=False)

    def _versions(self, samples: Floats, states: Integers) -> Iterator[Example]:
        rate, pause = self.teacher.acoustic.front_end.rate, self.teacher.inventory.pause_states[1]
        whole = Span(0, len(samples) / rate)
        yield self._example(samples, states, whole, whole)
        for copy in range(self.copies):
            random = np.random.default_rng([zlib.crc32(samples.data), copy])
            for part in _parts(whole.end, random):
                own = samples[round(part.start * rate) : round(part.end * rate)]
                altered = self.augment(Clip(own, 0, Span(0, len(own) / rate)), random)
                yield self._example(altered.samples, states, altered.speech, part)
                if random.random() < _NOISE_ALONE:
                    noise = self.augment.background(len(own), random) / 30
                    yield self._example(noise, np.array([pause]), whole, whole)

    def _example(self, samples: Floats, states: Integers, here: Span, there: Span) -> Example:
        """What lies `here` in the samples lay `there` in the recording that `states` describe."""
        frames, teacher = self.analyser(samples), self.teacher
        middles = (np.arange(len(frames)) + 0.5) * self.frame_seconds
        lead_in = teacher.acoustic.front_end.window_samples / teacher.acoustic.front_end.rate / 2
        numbers = (
            np.interp(middles, here, there) - lead_in
        ) / teacher.acoustic.front_end.frame_seconds
        found = states[numbers.round().astype(int).clip(0, len(states) - 1)]
        found[(middles < here.start) | (middles > here.end)] = teacher.inventory.pause_states[1]
        return Example(frames.astype(np.float16), found)


def _parts(seconds: float, random: np.random.Generator) -> list[Span]:
    cuts = random.uniform(_SHORTEST, _LONGEST, int(seconds / _SHORTEST) + 1).cumsum()
    return [Span(*ends) for ends in pairwise([0.0, *cuts[cuts < seconds - _SHORTEST], seconds])]
