"""Training graphs: each transcript compiled to the states that its frames may pass through."""

from collections.abc import Sequence
from typing import NamedTuple

from kanosa.arrays import Ragged
from kanosa.emissions import Emissions
from kanosa.hmm.alignment import StateAlignment, align_sequences
from kanosa.hmm.em import Batch, Parameters
from kanosa.hmm.graph import Graph
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.transitions import Transitions
from kanosa.language.network import one_word_of, transcript
from kanosa.model.compiling import Compiled, compile_networks
from kanosa.model.inventory import Inventory
from kanosa.training.cache import Cache
from kanosa.training.shards import Shard


class TrainingGraphs(NamedTuple):
    """Compiles the graphs of one inventory on the worker that needs them, and keeps them there."""

    inventory: Inventory
    transitions: Transitions
    """Only which are possible matters, since each pass gives the arcs new weights."""
    words: Sequence[str]
    """The words that have isolated takes."""
    beams: Sequence[Pruning]
    """The beams with which a graph is tried in turn."""
    cache: Cache
    key: str

    def of_words(self) -> dict[str, Graph]:
        """Return the graph of each isolated word. One is too little work to compile by itself."""

        def compile_all() -> dict[str, Graph]:
            networks = [one_word_of([word]) for word in self.words]
            graphs = compile_networks(networks, self.inventory, self.transitions).graphs
            return dict(zip(self.words, graphs, strict=True))

        return self.cache.kept(self.key, compile_all)

    def of_sentences(self, shard: Shard) -> Compiled:
        """Return the graph of each of a shard's utterances."""

        def compile_all() -> Compiled:
            networks = [transcript(utterance.words) for utterance in shard.utterances]
            return compile_networks(networks, self.inventory, self.transitions)

        return self.cache.kept((self.key, shard.key), compile_all)

    def batches(self, shard: Shard, frames: Ragged) -> list[Batch]:
        """Pair sequences with graphs: one batch for a word's takes, or one for each sentence."""
        if shard.word is not None:
            return [Batch(self.of_words()[shard.word], frames)]
        graphs = self.of_sentences(shard).graphs * (1 + shard.copies)
        return [Batch(graph, Ragged.of([own])) for graph, own in zip(graphs, frames, strict=True)]

    def align(
        self, parameters: Parameters[Emissions], shard: Shard, frames: Ragged
    ) -> list[StateAlignment]:
        """Return the Viterbi alignment of each of the `batches`."""
        transitions, emissions = parameters.transitions, parameters.emissions
        return [
            align_sequences(graph.weighted_by(transitions), emissions, sequences, self.beams)
            for graph, sequences in self.batches(shard, frames)
        ]
