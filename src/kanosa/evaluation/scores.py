"""What a set of trials says about a recogniser."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kanosa.api import Recognizer
from kanosa.corpus import Recording
from kanosa.evaluation.refusals import RefusalStatistics
from kanosa.language.word_errors import WordErrors, WordPair

NO_WORD = "(no word)"
"""It stands in the confusions for the missing side of a deletion or an insertion."""

_Z_95 = statistics.NormalDist().inv_cdf(0.975)


class Trial(NamedTuple):
    """One test recording, and what a recogniser made of it."""

    recording: Recording
    pairs: Sequence[WordPair]
    """The words said and heard, aligned, as the model spells them."""
    confidence: float
    recognizer: Recognizer

    @property
    def said(self) -> str:
        """The reference transcript."""
        return " ".join(pair.reference for pair in self.pairs if pair.reference)

    @property
    def heard(self) -> str | None:
        """The best hypothesis, refused or not, or None if it has no words."""
        return " ".join(pair.hypothesis for pair in self.pairs if pair.hypothesis) or None

    @property
    def errors(self) -> int:
        """The number of substitutions, deletions and insertions."""
        return sum(said != heard for said, heard in self.pairs)


class Accuracy(NamedTuple):
    """How many trials or words were right, out of how many."""

    right: int
    total: int

    @property
    def share(self) -> float:
        """The fraction that were right, which is NaN if there were none at all."""
        return self.right / self.total if self.total else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sound at 0% and 100%."""
        square = _Z_95**2
        centre = self.right + square / 2
        margin = _Z_95 * math.sqrt(self.right * (1 - self.share) + square / 4)
        low, high = ((centre + sign * margin) / (self.total + square) for sign in (-1, 1))
        return max(low, 0.0), min(high, 1.0)

    def as_json(self) -> dict[str, Any]:
        """Return the counts, the accuracy and its interval."""
        return {"accuracy": self.share, "interval": list(self.interval)} | self._asdict()


class Spread(NamedTuple):
    """The range and standard deviation of the speakers' accuracies."""

    lowest: float
    highest: float
    deviation: float


class Confusion(NamedTuple):
    """How many times one word was heard as another."""

    said: str
    heard: str
    times: int


@dataclass(frozen=True)
class Evaluation:
    """The trials of a test, and the figures that follow from them."""

    trials: Sequence[Trial]
    """Those that should be recognised. Their best guesses count, refused or not."""
    seconds: float
    """The time spent on reading and recognising."""
    untaught: Sequence[str]
    """Words in the corpus that the recogniser was not listening for."""
    unreadable: Sequence[str]
    """Why some recordings could not be tried. Their words count as deleted."""
    others: Sequence[Trial] = ()
    """The trials that should be refused."""
    strictness: float | None = None
    """The least confidence that is accepted, or None for a search that cannot refuse."""

    @cached_property
    def refusals(self) -> RefusalStatistics | None:
        """How well it refuses, or None if it cannot and nothing was meant to be refused."""
        if self.strictness is None and not self.others:
            return None
        rows = [
            (
                trial.confidence if trial.heard else math.nan,
                is_taught and not trial.errors,
                is_taught,
            )
            for is_taught, trials in ((True, self.trials), (False, self.others))
            for trial in trials
        ]
        return RefusalStatistics.of(self.strictness or 0.0, rows)

    @property
    def misjudged(self) -> list[Trial]:
        """The false accepts, the surest first, and then the right answers that were refused."""
        least = self.strictness or 0.0
        trials = [trial for trial in self.others if trial.heard and trial.confidence >= least]
        trials += [trial for trial in self.trials if not trial.errors and trial.confidence < least]
        return sorted(trials, key=lambda trial: -trial.confidence)

    @cached_property
    def overall(self) -> Accuracy:
        """The accuracy on whole recordings: for sentences, the sentence accuracy."""
        return _accuracy(self.trials)

    @property
    def accuracy(self) -> float:
        """The fraction of recordings whose best guess has no error."""
        return self.overall.share

    @cached_property
    def word_errors(self) -> WordErrors:
        """The counts of all trials together, whose `rate` is the WER."""
        return _word_errors(self.trials)

    @cached_property
    def has_sentences(self) -> bool:
        """Whether more than one word was said or heard in any trial."""
        return any(len(trial.pairs) > 1 for trial in self.trials)

    @property
    def milliseconds(self) -> float:
        """The mean time spent on one recording."""
        return 1000 * self.seconds / (len(self.trials) + len(self.others))

    @cached_property
    def _by_speaker(self) -> dict[str, list[Trial]]:
        groups = defaultdict(list)
        for trial in self.trials if any(each.recording.speaker for each in self.trials) else ():
            groups[trial.recording.speaker or "(unknown)"].append(trial)
        return dict(sorted(groups.items()))

    @cached_property
    def speakers(self) -> dict[str, Accuracy]:
        """Each speaker's accuracy. It is empty if no recording names one."""
        return {name: _accuracy(trials) for name, trials in self._by_speaker.items()}

    @cached_property
    def speakers_word_errors(self) -> dict[str, WordErrors]:
        """Each speaker's word errors."""
        return {name: _word_errors(trials) for name, trials in self._by_speaker.items()}

    @cached_property
    def words(self) -> dict[str, Accuracy]:
        """For each word that was said, how often it was heard as itself."""
        totals = Counter(
            pair.reference for trial in self.trials for pair in trial.pairs if pair.reference
        )
        return {word: Accuracy(self.matrix[word, word], totals[word]) for word in sorted(totals)}

    @property
    def spread(self) -> Spread | None:
        """How the speakers' accuracies differ, or None for fewer than two speakers."""
        shares = [accuracy.share for accuracy in self.speakers.values()]
        return (
            Spread(min(shares), max(shares), statistics.stdev(shares)) if len(shares) > 1 else None
        )

    @cached_property
    def matrix(self) -> Counter[tuple[str, str]]:
        """The confusion matrix: how often each pair of a word said and a word heard occurred."""
        pairs = (pair for trial in self.trials for pair in trial.pairs)
        return Counter((said or NO_WORD, heard or NO_WORD) for said, heard in pairs)

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The pairs of different words in the matrix, the commonest first."""
        wrong = (Confusion(*pair, n) for pair, n in self.matrix.items() if pair[0] != pair[1])
        return sorted(wrong, key=lambda confusion: (-confusion.times, confusion))

    def as_json(self) -> dict[str, Any]:
        """Return the figures that `kanosa evaluate --json` prints."""
        speakers = {
            name: accuracy.as_json() | self.speakers_word_errors[name].as_json()
            for name, accuracy in self.speakers.items()
        }
        return {
            **(self.overall.as_json() | self.word_errors.as_json() if self.trials else {}),
            "refusal": self.refusals and self.refusals.as_json(),
            "milliseconds_per_utterance": self.milliseconds,
            "speakers": speakers,
            "speaker_spread": self.spread._asdict() if self.spread else None,
            "confusions": [confusion._asdict() for confusion in self.confusions],
            "untaught": list(self.untaught),
            "unreadable": list(self.unreadable),
        }


def pooled(evaluations: Sequence[Evaluation]) -> Evaluation:
    """Merge evaluations, such as the folds of a cross-validation, into one."""
    return Evaluation(
        trials=[trial for each in evaluations for trial in each.trials],
        seconds=sum(each.seconds for each in evaluations),
        untaught=sorted({word for each in evaluations for word in each.untaught}),
        unreadable=[message for each in evaluations for message in each.unreadable],
        others=[trial for each in evaluations for trial in each.others],
        strictness=evaluations[0].strictness,
    )


def _accuracy(trials: Sequence[Trial]) -> Accuracy:
    return Accuracy(sum(not trial.errors for trial in trials), len(trials))


def _word_errors(trials: Iterable[Trial]) -> WordErrors:
    return WordErrors.of([pair for trial in trials for pair in trial.pairs])
