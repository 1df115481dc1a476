"""Where a story's cards lie, if nobody has placed them."""

from collections import defaultdict
from dataclasses import replace

from kanosa.story.story import Story

_ACROSS, _DOWN = 210, 170
_MOST_IN_A_ROW = 24


def laid_out(story: Story, keep_places: bool = False) -> Story:
    """Return the story with each node placed a row below the first that leads to it.

    With `keep_places`, nodes that have a position keep it, and the others go below them.
    """
    depths: dict[str, int] = {}
    for root in (story.start, *story.by_name):
        if root in story.by_name and root not in depths:
            depths[root], waiting = 0, [root]
            for name in waiting:
                targets = (branch.target for branch in story.by_name[name].branches)
                new = dict.fromkeys(
                    (t for t in targets if t in story.by_name and t not in depths), depths[name] + 1
                )
                depths |= new
                waiting += new
    kept = {node.name: node.position for node in story.nodes if node.position and keep_places}
    levels = defaultdict(list)
    for name, depth in depths.items():
        if name not in kept:
            levels[depth].append(name)
    rows = [
        own[at : at + _MOST_IN_A_ROW]
        for _, own in sorted(levels.items())
        for at in range(0, len(own), _MOST_IN_A_ROW)
    ]
    top = max((y + _DOWN for _, y in kept.values()), default=50)
    widest = max(map(len, rows), default=0)
    places = {
        name: (50 + _ACROSS * (column + (widest - len(row)) / 2), top + _DOWN * number)
        for number, row in enumerate(rows)
        for column, name in enumerate(row)
    }
    places |= kept
    return replace(story, nodes=tuple(replace(n, position=places[n.name]) for n in story.nodes))
