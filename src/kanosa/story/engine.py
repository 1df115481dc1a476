"""The rules of playing: a state machine with no input or output of its own."""

from typing import Literal, NamedTuple

from kanosa.errors import require
from kanosa.story.markup import prose_of
from kanosa.story.story import Branch, Node, Story

Answer = int | Literal["again", "back"]
"""What a player asks for: a choice of the segment by its index, a repeat, or a step back."""


class Segment(NamedTuple):
    """What a player is to be shown and told next. The engine then waits for `narrated`."""

    node: Node
    choices: tuple[Branch, ...]
    """The branches that can be taken. At an ending there are none."""
    speech: str
    audio: str | None
    """The path of a recording. If there is one, it is played, and `speech` is not read aloud."""
    is_retry: bool
    can_go_back: bool


class Engine:
    """One playing of a story, from its start or from the node named `start`.

    Present `segment`, call `narrated`, and pass each answer to `heard` or `tapped`, until a segment
    has no choices.
    """

    def __init__(self, story: Story, start: str | None = None) -> None:
        start = start or story.start
        require(start in story.by_name, f"the story has no node named {start} to start from")
        self._story, self._visited = story, [story.by_name[start]]
        self.segment, self.is_listening = self._current_segment(), False

    def narrated(self) -> None:
        """Begin to take spoken answers. Until now, all that was heard may be the story's voice."""
        self.is_listening = True

    def heard(self, answer: Answer | None) -> Segment | None:
        """Take a spoken answer, and return the next segment, or None if nothing changes.

        An answer of None is speech that was not understood, and gets a retry that lists the
        choices.
        """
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
        """Take a tap or a key at any time. Return the next segment, or None for no such choice."""
        if answer == "back":
            self._visited = self._visited[:-1] or self._visited
        elif isinstance(answer, int) and answer in range(len(self.segment.choices)):
            self._visited.append(self._story.by_name[self.segment.choices[answer].target])
        elif answer != "again":
            return None
        self.segment, self.is_listening = self._current_segment(), False
        return self.segment

    def _current_segment(self) -> Segment:
        node = self._visited[-1]
        choices = tuple(branch for branch in node.branches if branch.target in self._story.by_name)
        return Segment(
            node, choices, prose_of(node.text), node.audio, False, len(self._visited) > 1
        )
