"""What a network learns from: frames, each with the state that a Gaussian model gave its moment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.audio.pieces import cut_up
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.corpus.reading import Inputs
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.features import Encoder, FeatureExtractor
from kanosa.features.speech import analyse
from kanosa.hmm.alignment import align, widening_beams
from kanosa.hmm.graph import Graph
from kanosa.hmm.initial import AlignedFrames
from kanosa.language.network import transcript
from kanosa.model.model import Model
from kanosa.training.augmentation import AugmentationSource, generator_for_copy
from kanosa.training.recipes.hybrid import HybridRecipe
from kanosa.training.shards import TrainingUtterance
from kanosa.workers import Workers, chunks

_UTTERANCES_A_TASK = 8  # Few, since all their frames are sent back.
_NOISE_ATTENUATION = 30  # Noise comes with a power of 1, which is far louder than any recording.


def make_examples(
    gmm: Model,
    recordings: Sequence[Recording],
    front_end: FeatureExtractor,
    recipe: HybridRecipe,
    noise: Inputs,
    workers: Workers,
) -> list[AlignedFrames]:
    """Return each recording as it is, and altered copies of it in short parts.

    The frames are float16, as hours of them are held. On a cluster, its workers make them.
    """
    # They are sorted so that the order of a manifest's rows cannot change the model.
    recordings = sorted(recordings, key=lambda each: (str(each.audio), each.start))
    vocabulary = Vocabulary(gmm)
    transcripts = [vocabulary.words_in(recording.text) for recording in recordings]
    gmm, spellings = vocabulary.extended(chain.from_iterable(transcripts))
    utterances = [
        TrainingUtterance(recording, [spellings[word] for word in words if word in spellings])
        for recording, words in zip(recordings, transcripts, strict=True)
    ]
    settings = {} if noise else recipe.mild_augmentation
    source = AugmentationSource.of(recordings, gmm.acoustic.front_end.rate, noise, settings)
    extractor = _ExampleExtractor(replace(gmm, ngram=None, g2p=None), front_end, source, recipe)
    groups = workers.spread(extractor.examples, chunks(utterances, _UTTERANCES_A_TASK), "Listening")
    return list(chain.from_iterable(groups))


class _ExampleExtractor(NamedTuple):
    """All that a worker needs to turn utterances into examples."""

    gmm: Model
    front_end: FeatureExtractor
    source: AugmentationSource
    recipe: HybridRecipe

    def examples(self, utterances: Sequence[TrainingUtterance]) -> list[AlignedFrames]:
        """Return the examples of these utterances, in order."""
        graphs = self.gmm.compile([transcript(each.words) for each in utterances]).graphs
        return [
            example
            for utterance, graph in zip(utterances, graphs, strict=True)
            for samples, states in self._aligned_pieces(utterance.recording, graph)
            for example in self._versions(samples, states)
        ]

    def _aligned_pieces(
        self, recording: Recording, graph: Graph
    ) -> Iterator[tuple[Floats, Integers]]:
        """Yield the samples of each piece, with the state of each of the Gaussians' frames."""
        acoustic, beams = self.gmm.acoustic, widening_beams(self.gmm.search.beam)
        cut = cut_up(recording.blocks(), acoustic.front_end.rate)
        pieces = [piece for own, _ in cut for piece in own]
        analysed = analyse(pieces, acoustic.front_end, acoustic.frames)
        frames = Ragged.of([speech.frames for speech in analysed])
        # A recording that no path fits was named when the Gaussians were trained.
        if path := align(graph, acoustic.emissions, frames.values, beams):
            for piece, states in zip(pieces, frames.with_values(path.states), strict=True):
                yield piece.samples, states

    def _versions(self, samples: Floats, states: Integers) -> Iterator[AlignedFrames]:
        rate, augment = self.source.rate, self.source.augmentation
        whole = Span(0, len(samples) / rate)
        yield self._example(samples, states, whole, whole)
        for copy in range(self.recipe.copies):
            random = generator_for_copy(samples, copy)
            for part in self._parts(whole.end, random):
                own = samples[round(part.start * rate) : round(part.end * rate)]
                altered = augment(Clip(own, 0, Span(0, len(own) / rate)), random)
                yield self._example(altered.samples, states, altered.speech, part)
                if random.random() < self.recipe.noise_alone:
                    noise = augment.background(len(own), random) / _NOISE_ATTENUATION
                    yield self._example(noise, np.array([self._pause_state]), whole, whole)

    def _parts(self, seconds: float, random: np.random.Generator) -> list[Span]:
        shortest, longest = self.recipe.part_seconds
        cuts = random.uniform(shortest, longest, int(seconds / shortest) + 1).cumsum()
        return [Span(*ends) for ends in pairwise([0.0, *cuts[cuts < seconds - shortest], seconds])]

    @property
    def _pause_state(self) -> int:
        """The middle state of the long pause, which is also the short pause's."""
        states = self.gmm.inventory.pause_states
        return int(states[len(states) // 2])

    def _example(self, samples: Floats, states: Integers, here: Span, there: Span) -> AlignedFrames:
        """Label samples whose span `here` lay `there` in the piece that `states` describe."""
        frames, gmm_front_end = self._network_input(samples), self.gmm.acoustic.front_end
        middles = (np.arange(len(frames)) + 0.5) * self.front_end.frame_seconds
        half_window = gmm_front_end.window_samples / gmm_front_end.rate / 2
        gmm_frames = (np.interp(middles, here, there) - half_window) / gmm_front_end.frame_seconds
        alignment = states[gmm_frames.round().astype(int).clip(0, len(states) - 1)]
        alignment[(middles < here.start) | (middles > here.end)] = self._pause_state
        return AlignedFrames(frames.astype(np.float16), alignment.astype(np.int32))

    def _network_input(self, samples: Floats) -> Floats:
        samples = Sound(samples, self.source.rate).resampled(self.front_end.rate).samples
        if isinstance(self.front_end, Encoder):  # The network learns a projection of its own.
            return self.front_end.layers(samples)
        return self.front_end(Ragged.of([samples]))[0]
