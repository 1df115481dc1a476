"""What HResults prints, in the layout that scripts expect."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kanosa.htk.command import Command
from kanosa.language.word_errors import WordErrors, WordPair

AlignedSentences = Sequence[Sequence[WordPair]]

_BOX_RULE = "-" * 61
_BOX_HEADS = "# Snt |  Corr    Sub    Del    Ins    Err  S. Err"


class _Tally(NamedTuple):
    hits: int
    errors: WordErrors
    right: int
    sentences: int

    @classmethod
    def of(cls, scored: AlignedSentences) -> _Tally:
        errors = WordErrors.of([pair for pairs in scored for pair in pairs])
        right = sum(all(said == heard for said, heard in pairs) for pairs in scored)
        return cls(
            errors.words - errors.substitutions - errors.deletions, errors, right, len(scored)
        )

    def percent(self, count: int) -> float:
        return 100 * count / max(self.errors.words, 1)

    @property
    def shares(self) -> tuple[float, float, float]:
        """HTK's %Corr = H / N, its Acc = (H - I) / N, and the percentage of sentences right."""
        accuracy = self.percent(self.hits - self.errors.insertions)
        return self.percent(self.hits), accuracy, 100 * self.right / max(self.sentences, 1)

    def row(self, name: str, last_width: int) -> str:
        (words, subs, dels, ins), (correct, accuracy, _) = self.errors, self.shares
        counts = f"[H={self.hits:4}, D={dels:3}, S={subs:3}, I={ins:3}, N={words:{last_width}}]"
        return f"{name}: {' ' * (last_width == 3)}{correct:6.2f}({accuracy:6.2f})  {counts}"

    def boxed(self, name: str) -> str:
        counts = self.hits, *self.errors[1:], self.errors.errors
        cells = "".join(
            f"{share:7.2f}" for share in (*map(self.percent, counts), 100 - self.shares[2])
        )
        return f"    | {name:>7} | {self.sentences:4}  |{cells} |"


class ScoreSheet:
    """The printer of HResults' tables, as the options -f, -t, -k, -h and -p ask."""

    def __init__(self, command: Command, files: Sequence[str]) -> None:
        self._command, self._width = command, 78 if command.has("k") else 67
        self._sources = " ".join(command.all("I")) or command.get("L", ""), " ".join(files[:5])
        if command.has("f"):
            self._rule("Sentence Scores")
            self._heading()
            self._rule("File Results")

    def _rule(self, title: str = "", sign: str = "-") -> None:
        title = f" {title} " if title else ""
        left = (self._width - len(title) - 1) // 2
        print(sign * left + title + sign * (self._width - left - len(title)))

    def _heading(self) -> None:
        self._rule("HTK Results Analysis", "=")
        print(f"  Date: {time.asctime()}\n  Ref : {self._sources[0]}\n  Rec : {self._sources[1]}")

    def file(self, reference: str, name: str, pairs: Sequence[WordPair]) -> None:
        """Print one file's counts for -f, and for -t its alignment if it has errors."""
        if self._command.has("f"):
            print(_Tally.of([pairs]).row(name, 3))
        if self._command.has("t") and any(said != heard for said, heard in pairs):
            print(f"Aligned transcription: {reference} vs {name}")
            widths = [max(len(word or "") for word in pair) for pair in pairs]
            for head, words in zip(("LAB", "REC"), zip(*pairs, strict=True), strict=True):
                print(
                    f" {head}: "
                    + "".join(
                        f"{word or '':<{width}} " for word, width in zip(words, widths, strict=True)
                    )
                )

    def totals(
        self,
        scored: AlignedSentences,
        speakers: Mapping[str | None, AlignedSentences],
        labels: Sequence[str],
    ) -> None:
        """Print the overall results, and any by speaker, and the confusion matrix of `labels`."""
        command, total = self._command, _Tally.of(scored)
        tallies = {name: _Tally.of(speakers[name]) for name in sorted(filter(None, speakers))}
        if command.has("h"):
            self._box(total, tallies)
        else:
            self._plain(total, tallies)
        if command.has("p"):
            self._confusions(scored, labels, total)
        if not command.has("h"):
            self._rule(sign="=")
        if None in speakers:
            print(
                f"\n** Speaker Pattern '{command.get('k')}' Failed {len(speakers[None])} Times **\n"
            )

    def _plain(self, total: _Tally, speakers: Mapping[str, _Tally]) -> None:
        if not self._command.has("f"):
            self._heading()
        if self._command.has("k"):
            self._rule("Speaker Results")
            print("spkr: %Corr( %Acc )  [ Hits, Dels, Subs, Ins, #Words] %S.Corr [ #Sent ]")
            self._rule()
            for name, own in speakers.items():
                print(f"{own.row(name, 4)} {own.shares[2]:6.2f} [N={own.sentences:3}]")
        self._rule("Overall Results")
        (correct, accuracy, whole), (words, subs, dels, ins) = total.shares, total.errors
        counts = f"[H={total.right}, S={total.sentences - total.right}, N={total.sentences}]"
        print(f"{self._command.get('a', 'SENT')}: %Correct={whole:.2f} {counts}")
        counts = f"[H={total.hits}, D={dels}, S={subs}, I={ins}, N={words}]"
        print(f"{self._command.get('b', 'WORD')}: %Corr={correct:.2f}, Acc={accuracy:.2f} {counts}")

    def _box(self, total: _Tally, speakers: Mapping[str, _Tally]) -> None:
        texts = (
            f"HTK Results Analysis at {time.asctime()}",
            f"Ref: {self._sources[0]}",
            f"Rec: {self._sources[1]}",
        )
        thin, thick = f"    |{_BOX_RULE}|", f"    |{'=' * len(_BOX_RULE)}|"
        lines = [f"    ,{_BOX_RULE}.", *(f"    | {text:<59} |" for text in texts)]
        if speakers:
            lines += [thin, f"    |    SPKR | {_BOX_HEADS} |"]
            lines += [line for name, own in speakers.items() for line in (thin, own.boxed(name))]
        lines += [thick, *[f"    |           {_BOX_HEADS} |", thin] * (not speakers)]
        print(*lines, total.boxed("Sum/Avg"), f"    `{_BOX_RULE}'", sep="\n")

    def _confusions(self, scored: AlignedSentences, labels: Sequence[str], total: _Tally) -> None:
        counts = Counter(pair for pairs in scored for pair in pairs)
        rows, columns = (
            [label for label in labels if any(pair[side] == label for pair in counts)]
            for side in (0, 1)
        )
        self._rule("Confusion Matrix")
        depth = min(max(map(len, columns), default=1), 5)
        for index in range(depth):
            letters = "".join(f"  {label[index : index + 1] or ' '} " for label in columns)
            print(f"     {letters}" + " Del [ %c / %e]" * (index == depth - 1))
        for said in rows:
            cells, hits = (
                [counts[WordPair(said, heard)] for heard in columns],
                counts[WordPair(said, said)],
            )
            shares = (
                f" [{100 * hits / max(sum(cells), 1):4.1f}/{total.percent(sum(cells) - hits):3.1f}]"
            )
            line = (
                f"{said[:4]:>4}"
                + "".join(f"{cell:4}" for cell in cells)
                + f"{counts[WordPair(said, None)]:5}"
            )
            print(line + shares * (hits < sum(cells)))
        print("Ins " + "".join(f"{counts[WordPair(None, heard)]:4}" for heard in columns))
