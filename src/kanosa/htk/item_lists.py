"""HHEd's way of naming parts of models, such as {(*-a+*,a).state[2-4].mix}."""

import re
from typing import Literal, NamedTuple

from kanosa.htk.errors import HtkError, check
from kanosa.htk.model_set import HmmDefinition, ModelSet
from kanosa.htk.text import pattern, unquoted

ItemKind = Literal["model", "transP", "state", "mix"]

_NAME = r""""[^"]*"|[^\s,.(){}"]+"""
_ITEM_SET = re.compile(
    rf"""\s*(?P<names>\([^()]*\)|{_NAME})\s*
    (?:\.\s*(?:(?P<transP>transP)|state\s*\[(?P<states>[-\d,\s]+)\]
        (?:\s*\.\s*stream\s*\[(?P<streams>[-\d,\s]+)\])?(?P<mix>\s*\.\s*mix)?))?\s*(?:,|$)""",
    re.VERBOSE | re.IGNORECASE,
)


class Item(NamedTuple):
    """A model, or one of its states or streams. Which of those is meant, its list says."""

    model: HmmDefinition
    state: int = 0
    """The index among the emitting states, from 0."""
    stream: int = 0


class ItemList(NamedTuple):
    """The parts of models that an item list names, with the name patterns that it used."""

    part: ItemKind
    patterns: list[str]
    items: list[Item]


def item_list(text: str, models: ModelSet) -> ItemList:
    """Find the items that `text` names, which is what stands between the braces."""
    parts: set[ItemKind] = set()
    patterns, items, at = [], [], 0
    while at < len(text := text.strip()):
        if not (found := _ITEM_SET.match(text, at)):
            advice = "name models, and then .transP, .state[2-4] or .state[2-4].mix"
            raise HtkError(
                7230, f"the items {text[at : at + 40]} are wrong or not supported; {advice}"
            )
        at, own = found.end(), list(map(unquoted, re.findall(_NAME, found["names"])))
        patterns += own
        parts.add(
            "transP"
            if found["transP"]
            else "mix"
            if found["mix"] or found["streams"]
            else "state"
            if found["states"]
            else "model"
        )
        matches = re.compile(
            "|".join(pattern(each.replace("%", "?")).pattern for each in own)
        ).fullmatch
        for model in dict.fromkeys(model for name, model in models.models.items() if matches(name)):
            states = numbers_in(found["states"] or "2", 2, len(model.states))
            streams = numbers_in(found["streams"] or "1", 1, len(models.widths))
            items += [Item(model, state, stream) for state in states for stream in streams]
    check(len(parts) == 1, 7231, f"{{{text[:40]}}} must name one kind of part")
    return ItemList(parts.pop(), patterns, list(dict.fromkeys(items)))


def numbers_in(text: str, first: int, count: int) -> list[int]:
    """Return the indices that ranges like 2-4,6 pick among `count` numbered from `first`."""
    ranges = [
        (int(low), int(high or low))
        for low, high in re.findall(r"(\d{1,9})\s*(?:-\s*(\d{1,9}))?", text)
    ]
    return [
        index for index in range(count) if any(low <= first + index <= high for low, high in ranges)
    ]
