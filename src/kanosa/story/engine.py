"""The rules of playing: a state machine with no input or output of its own."""

from typing import Literal, NamedTuple

from kanosa.errors import require
from kanosa.story.markup import prose_of
from kanosa.story.story import Branch, Node, Story

Answer = int | Literal["again", "back"]
"""A number is that of one of the segment's choices."""


class Segment(NamedTuple):
    """To be presented. The engine then waits for `narrated`."""

    node: Node
    choices: tuple[Branch, ...]
    """None at an ending."""
    speech: str
    audio: str | None
    """If there is any, it is played, and `speech` is not read aloud."""
    is_retry: bool
    can_go_back: bool


class Engine:
    def __init__(self, story: Story, start: str | None = None) -> None:
        start = start or story.start
        require(start in story.by_name, f"the story has no node named {start} to start from")
        self._story, self._trail = story, [story.by_name[start]]
        self.segment, self.is_listening = self._told(), False

    def narrated(self) -> None:
        """Until this is called, all that is heard may be the story's own voice."""
        self.is_listening = True

    def heard(self, answer: Answer | None) -> Segment | None:
        """The next segment, if any. An answer of None is speech that was not understood."""
        if not self.is_listening:
            return None
        if answer is not None and (segment := self.tapped(answer)):
            return segment
        if not self.segment.choices:
            return None
        node, choices = self.segment[:2]
        hints = [
            next((k.text for k in node.keywords_of(branch)), branch.name) for branch in choices
        ]
        speech = f"{self._story.prompt} {', '.join(hints)}.".strip()
        self.segment = self.segment._replace(speech=speech, audio=None, is_retry=True)
        self.is_listening = False
        return self.segment

    def tapped(self, answer: Answer) -> Segment | None:
        """A tap or a key works at any time. None if there is no such choice."""
        if answer == "back":
            self._trail = self._trail[:-1] or self._trail
        elif isinstance(answer, int) and answer in range(len(self.segment.choices)):
            self._trail.append(self._story.by_name[self.segment.choices[answer].target])
        elif answer != "again":
            return None
        self.segment, self.is_listening = self._told(), False
        return self.segment

    def _told(self) -> Segment:
        node = self._trail[-1]
        choices = tuple(branch for branch in node.branches if branch.target in self._story.by_name)
        return Segment(node, choices, prose_of(node.text), node.audio, False, len(self._trail) > 1)
