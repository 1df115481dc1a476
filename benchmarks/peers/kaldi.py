"""Kaldi: monophones with about 1,000 Gaussians, and each speaker's mean removed."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import soundfile

from benchmarks.peers.peer import Peer
from kanosa.corpus import Recording

_DIGITS = {
    "zero": "Z IH R OW",
    "one": "W AH N",
    "two": "T UW",
    "three": "TH R IY",
    "four": "F AO R",
    "five": "F AY V",
    "six": "S IH K S",
    "seven": "S EH V AH N",
    "eight": "EY T",
    "nine": "N AY N",
}
_WORDS = ["<eps>", *_DIGITS]
_PHONES = ["<eps>", "SIL", *sorted(set(" ".join(_DIGITS.values()).split()))]
_GAUSSIANS, _PASSES, _GROWING_PASSES = 1000, 40, 30
_REALIGN_BEFORE = {*range(1, 11), *range(12, 21, 2), *range(23, 40, 3)}


class Kaldi(Peer):
    @staticmethod
    def installed() -> bool:
        return bool(shutil.which("gmm-decode-faster"))

    def analyse(self, recordings: Sequence[Recording]) -> None:
        self.shell(f"{self._mfcc_command(recordings)} ark:- | add-deltas ark:- ark:/dev/null")

    def _mfcc_command(self, recordings: Sequence[Recording]) -> str:
        self.write("wav.scp", (f"u{i:06} {r.audio}" for i, r in enumerate(recordings)))
        rate = soundfile.info(recordings[0].audio).samplerate
        return f"compute-mfcc-feats --dither=0 --sample-frequency={rate} scp:wav.scp"

    def _store_features(self, recordings: Sequence[Recording]) -> None:
        by_speaker = defaultdict(list)
        for index, recording in enumerate(recordings):
            by_speaker[recording.speaker].append(f"u{index:06}")
        self.write("spk2utt", (" ".join([name, *own]) for name, own in by_speaker.items()))
        self.write("utt2spk", (f"u{i:06} {r.speaker}" for i, r in enumerate(recordings)))
        self.shell(
            f"{self._mfcc_command(recordings)} ark:raw;"
            "compute-cmvn-stats --spk2utt=ark:spk2utt ark:raw ark:means;"
            "apply-cmvn --utt2spk=ark:utt2spk ark:means ark:raw ark:- | add-deltas ark:- ark:feats"
        )

    def train(self, recordings: Sequence[Recording]) -> None:
        self._store_features(recordings)
        self.write("text", (f"u{i:06} {_WORDS.index(r.text)}" for i, r in enumerate(recordings)))
        self.write("topology", _topology())
        self.write("L.txt", _lexicon())
        self.write("G.txt", [*(f"0 1 {word} {word}" for word in range(1, len(_WORDS))), 1])
        self.shell(
            "fstcompile L.txt | fstarcsort --sort_type=olabel > L.fst; fstcompile G.txt > G.fst;"
            "gmm-init-mono --train-feats=ark:feats topology 39 model tree;"
            "compile-train-graphs tree model L.fst ark:text ark:graphs;"
            "align-equal-compiled ark:graphs ark:feats ark:alignments"
        )
        fewest = 3 * (len(_PHONES) - 1)
        for done in range(_PASSES):
            if done in _REALIGN_BEFORE:
                self.shell(
                    "gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 "
                    "--retry-beam=40 model ark:graphs ark:feats ark:alignments"
                )
            size = fewest + (_GAUSSIANS - fewest) * min(done, _GROWING_PASSES) // _GROWING_PASSES
            self.shell(
                "gmm-acc-stats-ali model ark:feats ark:alignments statistics;"
                f"gmm-est --mix-up={size} --power=0.25 model statistics model"
            )
        self.shell("compile-graph --self-loop-scale=0.1 tree model L.fst G.fst HCLG.fst")

    def decoder(self, recordings: Sequence[Recording]) -> Callable[[], list[str]]:
        self._store_features(recordings)

        def decode() -> list[str]:
            lines = self.shell(
                "gmm-decode-faster --acoustic-scale=0.1 model HCLG.fst ark:feats ark,t:-"
            )
            heard = {key: words for key, *words in map(str.split, lines.splitlines())}
            return [
                " ".join(_WORDS[int(w)] for w in heard.get(f"u{i:06}", []))
                for i in range(len(recordings))
            ]

        return decode


def _topology() -> Iterator[str]:
    yield f"<Topology> <TopologyEntry> <ForPhones> {' '.join(map(str, range(1, len(_PHONES))))}"
    yield "</ForPhones>"
    for n in range(3):
        yield f"<State> {n} <PdfClass> {n} <Transition> {n} 0.75 <Transition> {n + 1} 0.25 </State>"
    yield "<State> 3 </State> </TopologyEntry> </Topology>"


def _lexicon() -> Iterator[str]:
    """One word, from node 1 to node 2, with optional silence before and after."""
    for source, target in ((0, 1), (2, 3)):
        yield from (f"{source} {target} {phone} 0 {math.log(2)}" for phone in (0, 1))
    for word, spelling in enumerate(_DIGITS.values(), 1):
        phones = spelling.split()
        nodes = [1, *range(10 * word, 10 * word + len(phones) - 1), 2]
        for i, phone in enumerate(phones):
            yield f"{nodes[i]} {nodes[i + 1]} {_PHONES.index(phone)} {word if i == 0 else 0}"
    yield "3"
