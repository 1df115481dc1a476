"""Alignments as the text of Praat's TextGrids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kanosa.corpus import Recording
from kanosa.decoding.results import Alignment, Interval

TIERS = ("words", "phones")


def textgrid_of(alignment: Alignment) -> str:
    """Return the TextGrid of one recording or segment."""
    tiers = {name: getattr(alignment, name) for name in TIERS}
    return "\n".join(_lines(tiers, alignment.seconds))


def textgrid_by_speaker(utterances: Iterable[tuple[Recording, Alignment]], seconds: float) -> str:
    """Return the TextGrid of a whole file, with tiers for each of its segments' speakers."""
    tiers = defaultdict[str, list[Interval]](list)
    for recording, alignment in sorted(utterances, key=lambda each: each[0].start):
        for name in TIERS:
            own = tiers[f"{recording.speaker} - {name}" if recording.speaker else name]
            for label, *times in getattr(alignment, name):
                start, end = (min(round(recording.start + time, 3), seconds) for time in times)
                start = max(start, own[-1].end if own else 0)  # Rounding could make them overlap.
                if start < end:
                    own.append(Interval(label, start, end))
    return "\n".join(_lines(tiers, seconds))


def tiled(intervals: Sequence[Interval], seconds: float, pause: str) -> Iterator[Interval]:
    """Yield the intervals, with one that is labelled `pause` in each gap."""
    reached = 0.0
    for interval in intervals:
        if interval.start > reached:
            yield Interval(pause, reached, interval.start)
        yield interval
        reached = interval.end
    if reached < seconds:
        yield Interval(pause, reached, seconds)


def _lines(tiers: Mapping[str, Sequence[Interval]], seconds: float) -> Iterator[str]:
    span = ["xmin = 0", f"xmax = {seconds}"]
    yield from ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    yield from ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, spoken) in enumerate(tiers.items(), 1):
        intervals = list(tiled(spoken, seconds, ""))
        about = ['class = "IntervalTier"', f"name = {_quoted(name)}", *span]
        yield f"    item [{number}]:"
        yield from (f"        {line}" for line in [*about, f"intervals: size = {len(intervals)}"])
        for index, (label, start, end) in enumerate(intervals, 1):
            yield f"        intervals [{index}]:"
            fields = f"xmin = {start}", f"xmax = {end}", f"text = {_quoted(label)}"
            yield from (f"            {field}" for field in fields)
    yield ""


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
