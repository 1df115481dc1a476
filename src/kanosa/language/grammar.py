"""From a grammar's rules to a word network."""

import difflib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import Any, Protocol

import numpy as np
from lark import Tree
from scipy.sparse import coo_array, csgraph

from kanosa.errors import require
from kanosa.language.grammar_syntax import Expression, GrammarError, Rules, parse_grammar
from kanosa.language.network import Tag, WordArc, WordNetwork

MOST_CHARACTERS = 2_000_000
MOST_PARTS = 200_000
"""The limit on words, brackets and references, once each reference is replaced by its rule."""
MOST_DEPTH = 100
_END = 1


class WordReader(Protocol):
    """What expanding a grammar needs to know of a model's words."""

    def grouped(self, typed: Sequence[str]) -> list[str]:
        """Return the words without punctuation, and any phrase that was taught whole as one."""

    def is_pause(self, word: str, in_grammar: bool) -> bool:
        """Tell whether a word only names a pause."""


def grammar_network(text: str, reader: WordReader, empty_loops: bool = False) -> WordNetwork:
    """Expand a grammar, in HTK's notation or in JSGF, into a finite-state word network.

    Words that only name a pause are left out: the search allows one anywhere. A loop that can match
    nothing is refused, unless `empty_loops`.
    """
    require(len(text) <= MOST_CHARACTERS, f"passes the limit of {MOST_CHARACTERS:,} characters")
    expansion = _Expansion(rules := parse_grammar(text), reader, empty_loops)
    for expression in rules.public:
        expansion.expand(expression, 0, _END, 0.0, frozenset())
    arcs = [
        arc._replace(word=None)
        if isinstance(arc.word, str) and reader.is_pause(arc.word, True)
        else arc
        for arc in expansion.arcs
    ]
    network = WordNetwork(_remove_epsilon_loops(_trim(arcs, expansion.nodes)), {_END: 0.0})
    require(network.words, "allows no sentence with a word in it; does a rule never end?")
    return network


def _is_word(part: object) -> bool:
    return isinstance(part, Tree) and part.data in ("word", "quoted")


def _tag_of(tagged: Any) -> Tag:
    return Tag(_unescaped(tagged.children[1][1:-1]).strip())


def _untagged(part: Any) -> list[Any]:
    """Set a word's tag after it, so that the word can end a phrase that was taught whole."""
    is_tagged_word = part.data == "tagged" and _is_word(part.children[0])
    return [part.children[0], _tag_of(part)] if is_tagged_word else [part]


class _Expansion:
    def __init__(self, rules: Rules, reader: WordReader, empty_loops: bool) -> None:
        self.arcs: list[WordArc] = []
        self.nodes = 2
        self._bodies, self._reader = rules.bodies, reader
        self._own_names, self._empty_loops = rules.names, empty_loops
        self._parts = self._depth = 0
        # The rules being expanded, and between which nodes.
        self._open: dict[str, tuple[int, int]] = {}
        # For each node that only a tag leaves: that tag, and where it leads.
        self._tag_from: dict[int, tuple[Tag, int]] = {}

        numbers = {name: number for number, name in enumerate(rules.bodies)}
        uses = [
            (numbers[name], numbers[used])
            for name, body in rules.bodies.items()
            for reference in body.find_data("reference")
            if (used := self._rule_name(reference)) in numbers
        ]
        loops = _strong_components(uses, len(numbers))
        recursive = {user for user, used in uses if loops[user] == loops[used]}
        self._recursive = {name for name, number in numbers.items() if number in recursive}

    def expand(
        self, part: Expression, source: int, target: int, weight: float, left_rules: frozenset[str]
    ) -> bool:
        """Add a part's arcs between two nodes, and tell whether it can match nothing.

        No arc goes into `source` or out of `target`. `left_rules` names the open rules from whose
        start `source` can be reached without a word: to use one of them is left recursion.
        """
        self._depth += (nests := part.data in ("choice", "tagged", "star", "plus"))
        if self._depth > MOST_DEPTH + 1:
            raise _error_at(
                part, f"brackets, loops and rules nest deeper than the limit of {MOST_DEPTH}"
            )
        if self._parts > MOST_PARTS:
            raise _error_at(
                part, f"written out, it passes the limit of {MOST_PARTS:,} words and rules"
            )
        children: Sequence[Any] = part.children
        match part.data:
            case "choice":
                empty = False
                for option, own in zip(children, _weights(part), strict=True):
                    if own > -math.inf:
                        empty |= self.expand(
                            option.children[-1], source, target, weight + own, left_rules
                        )
            case "sequence":
                items = self._items(children) or [None]
                empty, nodes = True, self._path(source, target, len(items))
                for item, start, stop in zip(items, nodes, nodes[1:], strict=False):
                    if isinstance(item, Tree):
                        empty &= self.expand(
                            item, start, stop, weight, left_rules if empty else frozenset()
                        )
                    else:
                        empty &= self._add(start, stop, item, weight)
                    weight = 0.0
            case "optional":
                self.expand(children[0], source, target, weight, left_rules)
                empty = self._add(source, target, None, weight)
            case "star" | "plus":
                empty = self._loop(part, source, target, weight, left_rules)
            case "tagged":
                _, middle, _ = self._path(source, target, 2)
                self._tag_from[middle] = _tag_of(part), target
                empty = self.expand(children[0], source, middle, weight, left_rules)
                self._add(middle, target, _tag_of(part))
            case "reference":
                empty = self._rule(part, source, target, weight, left_rules)
            case _:
                empty = self.expand(
                    Tree("sequence", [part], part.meta), source, target, weight, left_rules
                )
        self._depth -= nests
        return empty

    def _items(self, parts: Sequence[Any]) -> list[Any]:
        """Return a sequence's parts, with each run of words read as a whole."""
        items: list[Any] = []
        for are_words, run in groupby(chain.from_iterable(map(_untagged, parts)), _is_word):
            if are_words:
                typed = " ".join(_unescaped(part.children[0]) for part in run).split()
                items += self._reader.grouped(typed)
            else:
                items += run
        self._parts += len(items)
        return items

    def _add(self, source: int, target: int, word: str | Tag | None, weight: float = 0.0) -> bool:
        self.arcs.append(WordArc(source, target, word, weight))
        return not isinstance(word, str)

    def _path(self, source: int, target: int, steps: int) -> list[int]:
        first, self.nodes = self.nodes, self.nodes + max(steps - 1, 0)
        return [source, *range(first, self.nodes), target]

    def _loop(
        self, part: Any, source: int, target: int, weight: float, left_rules: frozenset[str]
    ) -> bool:
        _, top, bottom, _ = self._path(source, target, 3)
        first = len(self.arcs)
        may_be_empty = self.expand(part.children[0], top, bottom, 0.0, left_rules)
        if may_be_empty and not self._empty_loops:
            raise _error_at(
                part, "this loop can match nothing, endlessly; make a word in it required"
            )
        if may_be_empty:
            self._repeat_from_a_word(self.arcs[first:], top, bottom)
        else:
            self._add(bottom, top, None)
        self._add(source, top, None, weight)
        self._add(top if part.data == "star" and not may_be_empty else bottom, target, None)
        return may_be_empty or part.data == "star"

    def _repeat_from_a_word(self, body: Sequence[WordArc], top: int, bottom: int) -> None:
        """Loop back to the body's first words, since an arc to its top makes an epsilon loop."""
        leaving, reached = defaultdict(list), [top]
        for arc in body:
            leaving[arc.source].append(arc)
        seen = {top, bottom}
        for arc in (arc for node in reached for arc in leaving[node]):
            if isinstance(arc.word, str):
                self._add(bottom, arc.target, arc.word, arc.weight)
            elif arc.target not in seen:
                seen.add(arc.target)
                reached.append(arc.target)

    def _rule_name(self, reference: Expression) -> str:
        """Return the name of the rule meant. JSGF may put the grammar's name before it."""
        name = str(reference.children[0])
        grammar, _, rule = name[1:].rpartition(".")
        return f"<{rule}" if name not in self._bodies and grammar in self._own_names else name

    def _rule(
        self, part: Expression, source: int, target: int, weight: float, left_rules: frozenset[str]
    ) -> bool:
        name = self._rule_name(part)
        if name in ("<NULL>", "<VOID>"):
            return name == "<NULL>" and self._add(source, target, None, weight)
        if name not in self._bodies and name[0] == "<" and "." in name:
            raise _error_at(
                part, f"{name} is another grammar's, and those are not read; copy it in"
            )
        if name not in self._bodies:
            near = difflib.get_close_matches(name, self._bodies, 1)
            raise _error_at(part, f"{name} is not defined{f'; is it {near[0]}?' if near else ''}")
        if name in left_rules:
            raise _error_at(part, f"{name} begins with itself (left recursion); write it as a loop")
        if name in self._open:
            self._recur(part, name, source, target, weight)
            return False
        if name in self._recursive:  # Its way back must not lead into its neighbours too.
            _, start, _ = self._path(source, target, 2)
            self._add(source, start, None, weight)
            source, weight = start, 0.0
        self._open[name] = source, target
        empty = self.expand(self._bodies[name], source, target, weight, left_rules | {name})
        del self._open[name]
        return empty

    def _recur(self, part: Expression, name: str, source: int, target: int, weight: float) -> None:
        """Go back to the start of an open rule, from its very end.

        A network cannot count, so any tags after the reference are passed before it instead.
        """
        start, end = self._open[name]
        while target != end and target in self._tag_from:
            tag, target = self._tag_from[target]
            _, after, _ = self._path(source, start, 2)
            self._add(source, after, tag)
            source = after
        if target != end:
            raise _error_at(part, f"{name} may use itself only at its very end; write a loop")
        self._add(source, start, None, weight)


def _error_at(part: Expression, cause: str) -> GrammarError:
    return GrammarError(part.meta.line, part.meta.column, cause)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _weights(choice: Any) -> list[float]:
    """Return each option's log weight against the likeliest, so that equal weights give 0."""
    given = [option.children[0] for option in choice.children if len(option.children) > 1]
    if not given:
        return [0.0] * len(choice.children)
    if len(given) < len(choice.children):
        raise _error_at(choice, "give a /weight/ to every alternative here, or to none")
    weights = [float(token.strip("/ \t\r\nfF")) for token in given]
    return [math.log(weight / max(weights)) if weight else -math.inf for weight in weights]


def _matrix(pairs: Iterable[Sequence[Any]], nodes: int) -> Any:
    sources, targets = np.array([pair[:2] for pair in pairs], np.int32).reshape(-1, 2).T
    return coo_array((np.ones(len(sources)), (sources, targets)), (nodes, nodes)).tocsr()


def _strong_components(pairs: Iterable[Sequence[Any]], nodes: int) -> list[int]:
    """Number the nodes so that those which can reach each other have the same number."""
    found = csgraph.connected_components(_matrix(pairs, nodes + 1), connection="strong")
    return list(found[1].tolist())


def _trim(arcs: list[WordArc], nodes: int) -> list[WordArc]:
    """Keep the arcs on some path from start to end: an arc back would put them all on a loop."""
    loops = _strong_components([*arcs, (_END, 0)], nodes)
    return [arc for arc in arcs if loops[arc.source] == loops[arc.target] == loops[0]]


def _remove_epsilon_loops(arcs: list[WordArc]) -> list[WordArc]:
    """Merge the nodes of each epsilon loop, which is what a loop of pauses has become."""
    silent = [arc for arc in arcs if not isinstance(arc.word, str)]
    loops = _strong_components(silent, 1 + max((max(arc[:2]) for arc in arcs), default=0))
    lowest = {loop: node for node, loop in reversed(list(enumerate(loops)))}
    return [
        WordArc(lowest[loops[source]], lowest[loops[target]], word, weight)
        for source, target, word, weight in arcs
        if isinstance(word, str) or loops[source] != loops[target]
    ]
