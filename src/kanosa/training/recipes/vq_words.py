"""The `vq` recipe for isolated words: one codebook, and a discrete HMM for each word."""

from dataclasses import dataclass, field, replace

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Codebook, Discrete
from kanosa.emissions.clustering import kmeans, nearest
from kanosa.hmm import em
from kanosa.hmm.initial import AlignedFrames
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model, SearchSettings
from kanosa.training.cache import unique_key
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import ShardFeatures
from kanosa.training.lda import weighted_lda
from kanosa.training.mmi_codebook import MmiSettings, refine_codebook
from kanosa.training.recipes.words import WordRecipe
from kanosa.training.shards import Shard
from kanosa.training.smoothing import smoothed_table
from kanosa.training.stages import Stage, run_recipe
from kanosa.training.topology import SILENCE_STATE
from kanosa.training.trainer import Aligner, Trainer, with_estimates


@dataclass(frozen=True, kw_only=True)
class VqWordRecipe(WordRecipe):
    """Vector quantisation. Gaussians first align the frames, and the codebook tells states apart.

    The takes are not perturbed as for `gmm`, since a small codebook has no codewords to spare.
    """

    method = "vq"
    search = SearchSettings(
        lm_weight=5, word_penalty=35, beam=150, confidence_scale=0.1, strictness=0.6
    )

    state_range: tuple[int, int] = (5, 5)
    """Every word has few states, since each needs enough frames to fill a table of all symbols."""
    codewords: int = 64
    """A larger codebook needs more takes to fill the tables, and is slower to search."""
    quantiser_of: AcousticModel | None = field(default=None, repr=False)
    """A model whose transform and codewords are to be used, so that new words can join it."""
    sample_frames: int = 200_000
    """About so many frames at most are gathered on one computer to learn the quantiser from."""
    silence_share: float = 0.2
    """The share of the silence that is sampled. Pauses need few codewords, however long."""
    sample_distances: int = 4_000_000
    """The limit on frames times codewords in learning the codebook, which bounds its time."""
    lda_shrinkage: float = 0.1
    """It is large, since the scatter of a few takes has thin directions that are accidents."""
    lda_emphasis: float = 0.25
    """The power of its variance by which a direction is stretched, so that the best count most."""
    refinement: MmiSettings = field(default_factory=MmiSettings)
    """How the codewords are moved after k-means, which knows nothing of the states."""
    passes: int = 6
    """The Baum-Welch passes over the symbols, which fit the alignment to the coarser emissions."""
    probability_floor: float = 1e-4
    """One symbol that a state never saw must not rule its word out."""
    smoothing_frames: float = 3.0
    """Neighbouring codewords count as so many frames, which matters only in a state seldom seen."""

    def stages(self, dataset: Dataset) -> list[Stage]:
        """Return the stages: single Gaussians, the codebook, and the discrete HMMs."""
        return [
            Stage("Finding the states", self.find_states),
            Stage("Learning the codebook", self.quantise),
            Stage("Training the words", self.train_tables),
        ]

    def train_to_join(self, old: Model, dataset: Dataset) -> Model:
        """Train new words over the old model's codebook, with as many states as its words have."""
        recipe = replace(self, states=old.acoustic.transitions.sizes[1], quantiser_of=old.acoustic)
        return run_recipe(recipe, *recipe.prepare(dataset))

    def quantise(self, trainer: Trainer, model: Model) -> Model:
        """Replace the Gaussians by a codebook, and count its symbols along their alignment."""
        by_gaussians, untransformed = _viterbi_aligner(trainer, model), trainer.dataset.features
        if self.quantiser_of:
            transform, codewords = _quantiser(self.quantiser_of)
        else:
            transform, codewords = self._learn_quantiser(trainer, by_gaussians)

        def aligner(shard: Shard, transformed: ShardFeatures) -> AlignedFrames:
            alignment = by_gaussians(shard, untransformed(shard)).alignment
            return AlignedFrames(transformed.frames.values, alignment)

        shape = model.acoustic.emissions.state_count, len(codewords)
        uniform = Discrete(np.full(shape, 1 / len(codewords), np.float32), self.probability_floor)
        model = model.with_acoustic(transform=transform, emissions=Codebook(codewords, uniform))
        return trainer.reestimate_aligned(model, aligner)

    def _learn_quantiser(self, trainer: Trainer, aligner: Aligner) -> tuple[Floats, Floats]:
        """Return an LDA transform, under which distance means something, and the codewords."""
        sample, random = self._sample(trainer.dataset, aligner), np.random.default_rng(0)
        transform = weighted_lda(sample, self.lda_shrinkage, self.lda_emphasis)
        rows = random.permutation(len(sample.frames))[: self.sample_distances // self.codewords]
        points = AlignedFrames(sample.frames[rows] @ transform, sample.alignment[rows])
        first = kmeans(points.frames, self.codewords, random)
        return transform, refine_codebook(first, points, self.refinement, trainer.dataset.workers)

    def _sample(self, dataset: Dataset, aligner: Aligner) -> AlignedFrames:
        features, silence_share = dataset.features, self.silence_share
        share = min(self.sample_frames / dataset.frame_count, 1)

        def sample(shard: Shard) -> AlignedFrames:
            frames, alignment = aligner(shard, features(shard))
            chances = share * np.where(alignment == SILENCE_STATE, silence_share, 1)
            kept = shard.generator().random(len(alignment)) < chances
            return AlignedFrames(frames[kept], alignment[kept])

        return AlignedFrames.joined(list(dataset.map(sample)))

    def train_tables(self, trainer: Trainer, model: Model) -> Model:
        """Run Baum-Welch on the symbols, which are found once for all passes, and smooth."""
        codebook, (transform, codewords) = model.acoustic.emissions, _quantiser(model.acoustic)
        assert isinstance(codebook, Codebook)

        def to_symbols(_: Shard, takes: ShardFeatures) -> ShardFeatures:
            symbols = nearest(takes.frames.values @ transform, codewords)
            return takes.with_frames(takes.frames.with_values(symbols))

        features = trainer.dataset.features.mapped(to_symbols, unique_key())
        start = em.Parameters(model.acoustic.transitions, codebook.table)
        e_step = trainer.e_step(model, features=features)
        *_, (trained, statistics) = em.reestimate(start, e_step, self.passes)

        occupancy = trained.emissions.occupancy(statistics.sums)
        table = smoothed_table(trained.emissions, occupancy, codewords, self.smoothing_frames)
        parameters = em.Parameters(trained.transitions, Codebook(codewords, table))
        return with_estimates(model, parameters, statistics.sums)


def _viterbi_aligner(trainer: Trainer, model: Model) -> Aligner:
    graphs, parameters = trainer.graphs(model), model.acoustic.parameters

    def aligner(shard: Shard, takes: ShardFeatures) -> AlignedFrames:
        (paths,) = graphs.align(parameters, shard, takes.frames)
        return AlignedFrames(takes.frames.values, paths.states)

    return aligner


def _quantiser(acoustic: AcousticModel) -> tuple[Floats, Floats]:
    """Return the transform and the codewords of a `vq` model."""
    assert acoustic.transform is not None and isinstance(acoustic.emissions, Codebook)
    return acoustic.transform, acoustic.emissions.codewords
