"""The recipe for Gaussian models of running speech: connected words, monophones and triphones."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress

import numpy as np

from kanosa.arrays import Integers
from kanosa.errors import require
from kanosa.features.splicing import delta_transform
from kanosa.hmm.alignment import widening_beams
from kanosa.model.acoustic import AcousticModel
from kanosa.model.inventory import Variants
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.notices import warn
from kanosa.training.dataset import Dataset
from kanosa.training.decision_trees import TreeLimits
from kanosa.training.flat_start import equal_sentence_alignment, with_phones_alike
from kanosa.training.forced_alignment import ForcedAlignment
from kanosa.training.lda_mllt import LdaMlltSettings, learn_lda_mllt
from kanosa.training.options import Init, PhoneContext
from kanosa.training.sat import speaker_adapted
from kanosa.training.shards import sentence_tasks
from kanosa.training.smoothing import smoothed_variances
from kanosa.training.stages import Stage
from kanosa.training.state_tying import tie_states
from kanosa.training.topology import PAUSE_STATES, connected_word_topology, monophone_topology
from kanosa.training.trainer import Aligner, Trainer, gaussians_of, state_occupancy
from kanosa.training.word_priors import PriorSettings, with_word_priors

SEARCH_SETTINGS = SearchSettings(
    lm_weight=14, word_penalty=20, beam=170, confidence_scale=0.07, grammar_penalty=70
)
"""How the model is searched by default."""
_MONOPHONE_SEARCH_SETTINGS = SEARCH_SETTINGS._replace(
    lm_weight=10, word_penalty=8, beam=140, grammar_penalty=45
)
"""The scores of monophones differ less from each other, so all that they are weighed against do."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SentenceRecipe:
    """Mixtures of diagonal Gaussians, trained from transcripts alone."""

    kind: ModelKind
    """The method is `gmm` for cepstra, or `encoder` for Gaussians over the encoder's frames."""
    init: Init = "segmental"
    """With `flat`, even the pauses start like all other states."""
    context: PhoneContext | None = None
    """Which neighbours of a phone count. Whole words have None."""
    states: int | None = None
    """The number of states in every unit. Without it, a word's follows from its usual length."""
    gaussians: int | None = None
    """The size of every mixture. Without it, a state's follows from its number of frames."""
    tied_states: int | None = None
    """The number of leaves in all the trees. Without it, it follows from the number of frames."""
    questions: Sequence[Sequence[int]] | None = None
    """The sets of phones that the trees may ask about. Without them, they are found by sound."""
    speaker_adaptive: bool = False
    """Whether to train a second set of Gaussians, for frames that are fitted to their speaker."""
    copies: int = 0
    """The altered copies of each utterance. Each adds as much time as the corpus itself takes."""
    copy_decibels: tuple[float, float] = (8, 30)
    """The speech's power over the noise's in copies. They must be clear enough to be aligned."""

    delta_windows: tuple[int, ...] = (2, 2)
    """The frames to each side for deltas and delta-deltas. LDA later sees the same nine frames."""
    encoder_dimension: int = 128
    """So many of the encoder's directions are kept. They come in the order of their worth."""
    states_a_phone: int = 3
    """A phone has a start, a middle and an end, of which the outer two vary with its neighbours."""
    seconds_a_word_state: float = 0.04
    """A whole word gets about as many states as its phones would have."""
    least_frames_a_word_state: int = 3
    """No state can be skipped, so a word that is said quickly must still have a frame for each."""
    word_state_range: tuple[int, int] = (3, 24)
    """A word's length is only guessed from those of its utterances, so the guess is bounded."""
    transition_floor: float = 1e-3
    """No transition becomes impossible because the corpus happened not to use it."""
    variance_floor: float = 0.05
    """As a share of the variance of all frames. It keeps a Gaussian from closing on a few."""
    variance_smoothing: float = 0.2
    """How far variances are drawn to their average. With many frames, a little is enough."""
    beam: float = 250.0
    """The first beam for a transcript. It is wider than a search's, as early models are poor."""

    first_frames: int = 100_000
    """About so many are enough to find the phones, and passes over more would only take longer."""
    first_passes: int = 6
    """The Baum-Welch passes with single Gaussians, in which the units find their places."""
    first_mixture_sizes: tuple[int, ...] = (2, 4)
    """Small mixtures then sharpen the first alignment, which all later stages build on."""
    passes_after_a_split: int = 2
    """The passes in which the halves of a Gaussian move apart, before the next split."""
    early_mixture_share: float = 1 / 3
    """A model that only makes the next alignment needs no more of its Gaussians than this."""
    last_passes: int = 1
    """The Baum-Welch passes at the end, which give the transitions. They are the slowest of all."""

    frames_a_gaussian: int = 55
    """The model has one Gaussian for so many frames, so that its size follows the data's."""
    least_frames_a_gaussian: int = 20
    """No state gets more Gaussians than its own frames can estimate."""
    gaussians_a_state: tuple[int, int] = (2, 64)
    """The least average, so that a small corpus has mixtures too, and the most for any state."""
    most_gaussians: int = 40_000
    """With more, it would no longer be a small model."""
    occupancy_power: float = 0.3
    """A state's share of the Gaussians grows as this power of its frames, so rare ones get some."""
    pause_weight: float = 3.0
    """A pause gets so many times its share, since it must take in breaths and clicks too."""

    leaf_growth: tuple[float, float] = (190, 0.8)
    """There are (frames / first) ** second leaves, so that more data makes mixtures larger too."""
    least_leaves_a_phone: int = 4
    """Even a small corpus may split off each phone's most telling context."""
    most_leaves: int = 4_000
    """With more, it would no longer be a small model."""
    least_frames_a_leaf: int = 100
    """A tied state needs enough frames for a small mixture."""
    least_split_gain: float = 100.0
    """A split that gains less log likelihood than this may be chance."""

    least_transform_frames: int = 30_000
    """With fewer frames, a learnt transform would fit the corpus, and deltas are kept."""
    transform: LdaMlltSettings = field(default_factory=LdaMlltSettings)
    """How the transform is learnt that takes the place of deltas."""
    frames_a_speaker: int = 1_000
    """So many of a speaker's frames are enough for one transform in speaker-adaptive training."""
    priors: PriorSettings = field(default_factory=PriorSettings)
    """How the last alignment gives the priors of pronunciations and durations."""
    checkpoint_seconds: float = 0.0
    """Every stage is saved, since even the shortest takes far longer than writing a model."""

    def stages(self, dataset: Dataset) -> list[Stage]:
        """Return the stages. Each after the first starts from a new alignment."""
        stages = [
            Stage("Finding the units", self.find_units),
            Stage("Training on all recordings", self.rebuild),
        ]
        if self.kind.method == "gmm" and dataset.frame_count >= self.least_transform_frames:
            stages.append(Stage("Learning a transform", self.rebuild_with_lda_mllt))
        return [*stages, Stage("Growing the mixtures", self.finish)]

    def prepare(self, dataset: Dataset, lexicon: Variants | None = None) -> tuple[Trainer, Model]:
        """Return the trainer, and a flat model of the lexicon's phones or else of whole words."""
        floor, dimension = self.transition_floor, dataset.front_end.dimension
        if lexicon:
            states = self.states or self.states_a_phone
            inventory, transitions = monophone_topology(lexicon, states, floor)
        else:
            inventory, transitions = connected_word_topology(self._word_sizes(dataset), floor)
        if self.kind.method == "encoder":
            transform = np.eye(dimension, self.encoder_dimension, dtype=np.float32)
        else:
            transform = delta_transform(dimension, self.delta_windows)

        trainer = Trainer(dataset, widening_beams(self.beam))
        state_count = sum(transitions.sizes) - 1  # The short pause has no state of its own.
        flat = trainer.flat_start(state_count, self.variance_floor, transform)
        occupancy = np.zeros(state_count, np.float32)
        acoustic = AcousticModel(
            dataset.front_end, transitions, flat, occupancy, transform=transform
        )
        search = _MONOPHONE_SEARCH_SETTINGS if self.context == "none" else SEARCH_SETTINGS
        counts = Counter(word for utterance in dataset.utterances for word in utterance.words)
        return trainer, Model(self.kind, acoustic, inventory, search, dict(sorted(counts.items())))

    def _word_sizes(self, dataset: Dataset) -> dict[str, int]:
        """Guess each word's length as its equal share of the speech in the utterances it is in."""
        frames, tokens = Counter[str](), Counter[str]()
        for utterance, length in zip(dataset.utterances, dataset.speech_lengths, strict=True):
            for word in utterance.words:
                frames[word] += int(length) // len(utterance.words)
                tokens[word] += 1
        frames_a_state = round(self.seconds_a_word_state / dataset.front_end.frame_seconds)
        frames_a_state = max(frames_a_state, self.least_frames_a_word_state)
        least, most = self.word_state_range
        return {
            word: self.states or min(max(frames[word] // (frames_a_state * count), least), most)
            for word, count in sorted(tokens.items())
        }

    def find_units(self, trainer: Trainer, model: Model) -> Model:
        """Train context-independent units by Baum-Welch, from the flat start."""
        dataset = trainer.dataset
        # Rare words may lie in any utterance, so only phones can do with a part of the corpus.
        if self.kind.has_phones and (stride := round(dataset.frame_count / self.first_frames)) > 1:
            tasks = sentence_tasks(dataset.utterances[::stride], self.copies)
            part = Dataset.read(tasks, lambda _: dataset.features, dataset.workers, "Reading")
            trainer = Trainer(part, trainer.beams)
        if self.init != "flat":
            aligner = partial(equal_sentence_alignment, model.inventory)
            model = trainer.reestimate_aligned(model, aligner)
            if self.kind.has_phones:
                model = with_phones_alike(model)
        model = trainer.reestimate(model, self.first_passes)
        reestimate = partial(trainer.reestimate, passes=self.passes_after_a_split)
        for most in self.first_mixture_sizes:
            sizes = np.minimum(self._mixture_sizes(model, dataset, 1.0), most)
            if (gaussians_of(model).sizes < sizes).any():
                model = trainer.grow_mixtures(model, sizes, reestimate)
            else:  # Units whose mixtures are to stay small need the passes no less.
                model = reestimate(model)
        return model

    def rebuild(self, trainer: Trainer, model: Model) -> Model:
        """Align all the recordings, and make a new model from nothing but that alignment."""
        return self._from_alignment(trainer, model, _aligned(trainer, model))

    def rebuild_with_lda_mllt(self, trainer: Trainer, model: Model) -> Model:
        """Rebuild the model over a learnt transform, which sees the same frames as the deltas."""
        alignment, width = _aligned(trainer, model), 1 + 2 * sum(self.delta_windows)
        transform, inverse = learn_lda_mllt(trainer.dataset, alignment, width, self.transform)
        model = model.with_acoustic(transform=transform, inverse=inverse)
        return self._from_alignment(trainer, model, alignment)

    def finish(self, trainer: Trainer, model: Model) -> Model:
        """Grow the full mixtures, run Baum-Welch, smooth, and estimate the priors of words."""
        alignment = _aligned(trainer, model, is_last=True)
        model = self._with_mixtures(trainer, model, alignment.aligned_frames, 1.0)
        model = trainer.reestimate(model, self.last_passes)
        model = model.with_acoustic(emissions=smoothed_variances(model, self.variance_smoothing))
        if self.speaker_adaptive:  # The plain Gaussians stay, for speakers who are not yet known.
            adapted = speaker_adapted(trainer, model, alignment, self.frames_a_speaker)
            canonical = smoothed_variances(adapted, self.variance_smoothing)
            model = model.with_acoustic(canonical=canonical)
        return with_word_priors(model, trainer.dataset.map(alignment.word_counts), self.priors)

    def _from_alignment(self, trainer: Trainer, model: Model, alignment: ForcedAlignment) -> Model:
        states, transform = model.acoustic.emissions.state_count, model.acoustic.transform
        flat = trainer.flat_start(states, self.variance_floor, transform)
        model = model.with_acoustic(emissions=flat)
        aligner: Aligner = alignment.aligned_frames
        if self.context in ("cross-word", "word-internal"):
            leaves = self.tied_states or self._leaves(trainer.dataset, len(model.inventory.units))
            limits = TreeLimits(leaves, self.least_frames_a_leaf, self.least_split_gain, flat.floor)
            model, aligner = tie_states(
                trainer, model, alignment, limits, self.questions, self.context == "cross-word"
            )
        return self._with_mixtures(trainer, model, aligner, self.early_mixture_share)

    def _leaves(self, dataset: Dataset, phones: int) -> int:
        frames, power = self.leaf_growth
        affordable = min(round((dataset.frame_count / frames) ** power), self.most_leaves)
        return max(affordable, self.least_leaves_a_phone * phones)

    def _with_mixtures(
        self, trainer: Trainer, model: Model, aligner: Aligner, share: float
    ) -> Model:
        model = trainer.reestimate_aligned(model, aligner)
        sizes = self._mixture_sizes(model, trainer.dataset, share)
        passes = self.passes_after_a_split
        reestimate = partial(trainer.reestimate_aligned, aligner=aligner, passes=passes)
        return trainer.grow_mixtures(model, sizes, reestimate)

    def _mixture_sizes(self, model: Model, dataset: Dataset, share: float) -> Integers:
        """Return for each state this share of the Gaussians that it is to end with."""
        frames, (least_average, most) = state_occupancy(model), self.gaussians_a_state
        if self.gaussians:
            return np.full(len(frames), max(round(share * self.gaussians), 1))
        affordable = min(dataset.frame_count / self.frames_a_gaussian, self.most_gaussians)
        total = max(affordable, least_average * len(frames))
        weights = (frames + 1) ** self.occupancy_power
        weights[:PAUSE_STATES] *= self.pause_weight
        sizes = share * total * weights / weights.sum()
        sizes = np.minimum(sizes, frames // self.least_frames_a_gaussian)
        rounded: Integers = np.clip(sizes.round(), 1, most).astype(np.int64)
        return rounded


def _aligned(trainer: Trainer, model: Model, is_last: bool = False) -> ForcedAlignment:
    """Align the dataset. The last alignment also counts words, and names what no path fits."""
    alignment = ForcedAlignment.by(trainer, model, counts_words=is_last)
    flags = trainer.dataset.map(lambda shard: alignment.is_aligned(shard)[: len(shard.utterances)])
    is_aligned = np.concatenate(list(flags))
    require(is_aligned.any(), "every recording is too short for its transcript; check the text")
    if is_last:
        lost = (each.recording.name for each in compress(trainer.dataset.utterances, ~is_aligned))
        warn(_log, "Too short for their transcripts, and so not trained on", lost)
    return alignment
