"""From a child's voice to the engine's answers."""

from contextlib import suppress
from functools import lru_cache

from kanosa.adaptation.vtln import OnlineWarpEstimate
from kanosa.api import Recognizer
from kanosa.arrays import Floats
from kanosa.audio.sound import Sound
from kanosa.audio.vad import VoiceActivityDetector
from kanosa.blas import single_threaded_blas
from kanosa.decoding.choosing import ChoiceDecoder
from kanosa.decoding.keyword_lexicon import Phrase, TypedPhrase
from kanosa.decoding.results import Result
from kanosa.errors import KanosaError
from kanosa.language.labels import folded
from kanosa.story.books import Book
from kanosa.story.engine import Answer, Engine, Segment
from kanosa.story.story import Branch, Keyword, Node

PAUSE_SECONDS = 0.6
_ECHO_SECONDS, _PATIENCE_SECONDS = 0.25, 1.5
_MOST_MISSES = 5
_NO_ANSWER = ("silent", "too short", "no speech")


class Listener:
    """Hears the answers to a story's choices, and keeps the voice's warp until it is closed."""

    def __init__(self, recognizer: Recognizer, book: Book) -> None:
        self._recognizer, self._book = recognizer, book
        self._voice: OnlineWarpEstimate | None = None
        self.chooser_at = lru_cache(64)(self._chooser_at)

    def phrases_for(self, node: Node, branch: Branch) -> list[Phrase]:
        """Return a branch's typed keywords, and the files of its recorded ones."""
        takes = filter(None, map(self._book.file, branch.takes))
        return [*map(self.typed, node.keywords_of(branch)), *takes]

    def typed(self, keyword: Keyword) -> TypedPhrase:
        """Return a keyword with its language, if the model can pronounce other languages."""
        language = keyword.language or self._book.story.language
        return TypedPhrase(
            keyword.text, language if self._recognizer.model.kind.has_phones else None
        )

    def fault_in(self, phrase: Phrase) -> str | None:
        """Say why the model cannot hear a phrase, or return None if it can."""
        try:
            self._recognizer.keyword_lexicon.pronounce(phrase)
        except KanosaError as error:
            return str(error)
        return None

    def _options(self, node: Node, choices: tuple[Branch, ...]) -> dict[str, list[Phrase]]:
        options: dict[str, list[Phrase]] = {}
        firsts: dict[str, int] = {}  # Two ways to one node must not split its chances.
        for number, branch in enumerate(choices):
            name = str(firsts.setdefault(branch.target, number))
            options.setdefault(name, []).extend(self.phrases_for(node, branch))
        said = " ".join(
            f" {folded(k.text)} " for branch in choices for k in node.keywords_of(branch)
        )
        for command in ("again", "back"):
            own = [
                k for k in self._book.story.command(command) if f" {folded(k.text)} " not in said
            ]
            options[command] = list(map(self.typed, own))
        return options

    def _chooser_at(self, node: Node, choices: tuple[Branch, ...]) -> ChoiceDecoder | None:
        """A keyword that cannot be said leaves its branch to the others, and to taps."""
        usable = {
            name: [phrase for phrase in own if not self.fault_in(phrase)]
            for name, own in self._options(node, choices).items()
        }
        with suppress(KanosaError):
            options = {name: own for name, own in usable.items() if own}
            return self._recognizer.chooser(options, self._book.story.language)
        return None

    def result(self, segment: Segment, sound: Sound) -> Result:
        """Recognise one utterance. The result's text is a choice's number, or a command's name."""
        if not (chooser := self.chooser_at(*segment[:2])):
            return Result(None, reason="silent")
        self._voice = self._voice or OnlineWarpEstimate(chooser.vtln)
        session = chooser.start(sound.rate, self._voice)
        with single_threaded_blas:
            (result,) = session.feed(sound.samples) + session.finish()
        return result.judged(chooser.model.search.strictness)


class Playing:
    """A story that listens. Feed it all that the microphone hears, from one thread at a time."""

    def __init__(
        self, recognizer: Recognizer, book: Book, rate: int, start: str | None = None
    ) -> None:
        self.engine, self._listener = Engine(book.story, start), Listener(recognizer, book)
        self._rate, self._deaf_for = rate, 0
        self._endpointer, self._misses, self._quiet = (
            VoiceActivityDetector(rate, PAUSE_SECONDS),
            0,
            0,
        )

    def prepare(self) -> None:
        """Compile the decoder for the present choices. It is best done during the narration."""
        self._listener.chooser_at(*self.engine.segment[:2])

    def narrated(self) -> None:
        """Start to listen, now that the segment has been told."""
        self.engine.narrated()
        self._endpointer.forget_utterance()
        self._misses, self._deaf_for = 0, round(_ECHO_SECONDS * self._rate)

    def feed(self, samples: Floats) -> Segment | None:
        """Take more samples, and return the next segment once there is an answer.

        Children pause in the midst of a sentence, so it waits longer before it asks again.
        """
        samples, self._deaf_for = samples[self._deaf_for :], max(self._deaf_for - len(samples), 0)
        if not self.engine.is_listening:
            return None
        self._quiet = 0 if self._endpointer.is_speaking else self._quiet + len(samples)
        for sound in self._endpointer.utterances(samples):
            result = self._listener.result(self.engine.segment, sound)
            if result.text:
                return self.engine.heard(answer_in(result.text))
            self._misses, self._quiet = self._misses + (result.reason not in _NO_ANSWER), 0
        has_finished = self._quiet > _PATIENCE_SECONDS * self._rate or self._misses > _MOST_MISSES
        return self.engine.heard(None) if self._misses and has_finished else None

    def answered(self, sound: Sound) -> Segment | None:
        """Take a whole recording as the answer, and return the next segment."""
        return self.engine.heard(answer_in(self._listener.result(self.engine.segment, sound).text))


def answer_in(text: str | None) -> Answer | None:
    """Turn the text of a listener's result into the engine's answer."""
    if text in ("again", "back"):
        return "again" if text == "again" else "back"
    return int(text) if text and text.isdecimal() else None
