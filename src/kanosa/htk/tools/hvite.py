"""Recognise files by a word network, or align them with their labels."""

from collections.abc import Sequence
from typing import NamedTuple

from kanosa.hmm.graph import Graph
from kanosa.htk import transforms
from kanosa.htk.command import DATA, LABELS, MODEL_FILES, Command, OptionTable
from kanosa.htk.dictionaries import read_dictionary
from kanosa.htk.errors import check, note
from kanosa.htk.labels import LabelFinder, LabelWriter, Transcription
from kanosa.htk.model_reading import load_models
from kanosa.htk.networks import SlfLink, SlfNetwork, read_network
from kanosa.htk.observations import ObservationLoader, logical_name
from kanosa.htk.recognition import (
    ExpandedNetworks,
    NetworkDecoder,
    SpeakerFrames,
    WordSegment,
    best_sentences,
    labelled_by_arc,
    word_segments,
)
from kanosa.htk.recognition_output import detailed_labels, formatted, lattice_lines, word_labels
from kanosa.htk.system import System
from kanosa.htk.text import renamed, write_lines
from kanosa.workers import Workers, chunks

NUMBER, ARGUMENTS = 3200, "dictionary hmmList files..."
OPTIONS: OptionTable = {
    "w": ("S", "the word network; alone, each file has its own, found as labels are"),
    "a": ("", "align each file with its labels"),
    "b": ("s", "put this word before and after them"),
    "s": ("f", "the weight of the network's scores (1)"),
    "p": ("f", "add this to each word's score (0)"),
    "r": ("f", "the weight of pronunciations' probabilities (1)"),
    "t": ("fFF", "the beam; how much to widen it; and how far"),
    "u": ("i", "follow only about so many models"),
    "v": ("f", "a beam for word ends; the wider one of -t is used"),
    "c": ("f", "a beam for tied mixtures, which has no effect"),
    "m": ("", "write models"),
    "f": ("", "write states"),
    "n": ("iI", "keep alternatives, and write so many"),
    "z": ("s", "write lattices with this extension"),
    "o": (
        "s",
        "leave out S(cores), T(imes), W(ords), M(odels), X (contexts); N(ormalise); C(entre)",
    ),
    "i": ("s", "write one master label file"),
    "l": ("s", "the folder to write to, or to name in that file"),
    "y": ("s", "the extension of the files written (rec)"),
    "H": ("s", "load this macro file"),
    "P": ("s", "the format to write: HTK"),
    "k": ("", "use each speaker's transform"),
    **transforms.OPTIONS,
    **DATA,
    **LABELS,
    **MODEL_FILES,
}


class _FileResult(NamedTuple):
    transcription: Transcription | None
    summary: str
    is_whole: bool


def run(command: Command) -> None:
    """Decode or align each file, and write its labels and any lattice."""
    check(
        command.has("a") != command.has("w"), 3230, "give either a network with -w, or -a to align"
    )
    detailed, rich = command.has("m") or command.has("f"), command.has("n") or command.has("z")
    check(not (detailed and rich), 3230, "-m and -f are not supported with -n or -z")
    check(
        command.has("n") or not command.has("z"), 3230, "-z needs alternatives to be kept; add -n 4"
    )
    check(
        set(command.get("o", "")) <= set("NCSTWMX"),
        3219,
        f"-o {command.get('o')} is not supported; use the letters NCSTWMX",
    )
    dictionary = read_dictionary(command.argument("a dictionary"))
    decode = _FileDecoder(
        command, NetworkDecoder(command, System(load_models(command, changing=False)), dictionary)
    )
    files = command.files("files (live audio is not supported)")
    writer = LabelWriter(command, command.get("y", "rec"))
    lost = []
    groups = chunks(files, 64 if command.has("a") else 8)
    for entries, outcomes in zip(groups, Workers().map(decode, groups), strict=True):
        for entry, (transcription, summary, is_whole) in zip(entries, outcomes, strict=True):
            command.trace(f"{'Aligning ' * command.has('a')}File: {logical_name(entry)}\n{summary}")
            lost += [logical_name(entry)] * (not is_whole)
            if transcription is not None:
                writer.write(logical_name(entry), transcription)
    writer.close()
    if lost:
        advice = "they are too short, or -t is too narrow"
        note(
            f"No path reached the end in {len(lost)} of {len(files)} files ({advice}): "
            f"{' '.join(lost[:20])}"
        )


class _FileDecoder:
    def __init__(self, command: Command, decoder: NetworkDecoder) -> None:
        self._command, self._decoder = command, decoder
        self._observations, self._labels_of = (
            ObservationLoader(command.config),
            LabelFinder(command),
        )
        self._adapter = transforms.Adapter(command, decoder.system) if command.has("k") else None
        self._is_detailed = command.has("m") or command.has("f")
        self._shared = self._load(name) if (name := command.get("w")) else None

    def _load(self, name: str) -> tuple[SlfNetwork, ExpandedNetworks, Graph]:
        expanded = self._decoder.expand([network := read_network(name)], name)
        return network, expanded, expanded.compiled.graphs[0]

    def _networks(self, names: Sequence[str]) -> list[tuple[SlfNetwork, ExpandedNetworks, Graph]]:
        command = self._command
        if self._shared:
            return [self._shared] * len(names)
        if command.has("w"):
            return [
                self._load(renamed(name, command.get("L"), command.get("X", "lat")))
                for name in names
            ]
        networks, edge = [], command.all("b")[-1:]
        for entry in map(self._labels_of, names):
            words = [*edge, *(label.name for label in entry.read()[0]), *edge]
            check(words, 8253, f"{entry.file}, line {entry.first_line}: {entry.name} has no labels")
            networks.append(
                SlfNetwork(words, [SlfLink(node - 1, node) for node in range(1, len(words))])
            )
        expanded = self._decoder.expand(networks, entry.file, by_node=command.has("z"))
        return [
            (network, expanded, graph)
            for network, graph in zip(networks, expanded.compiled.graphs, strict=True)
        ]

    def __call__(self, entries: Sequence[str]) -> list[_FileResult]:
        names, outcomes = list(map(logical_name, entries)), []
        for name, data, (network, expanded, graph) in zip(
            names, self._observations.load(entries), self._networks(names), strict=True
        ):
            frames = self._decoder.system.frames(name, data, self._observations, 3231)
            plain = self._decoder.system.parameters.emissions
            speech = SpeakerFrames(frames, self._adapter(name) if self._adapter else plain)
            if self._command.has("n"):
                found = self._alternatives(name, network, expanded, graph, speech, data.period)
            else:
                found = self._best(expanded, graph, speech)
            outcomes.append(self._outcome(*found, len(frames), data.period))
        return outcomes

    def _best(
        self, expanded: ExpandedNetworks, graph: Graph, speech: SpeakerFrames
    ) -> tuple[list[WordSegment], Transcription | None, bool]:
        command, decoder = self._command, self._decoder
        searched = labelled_by_arc(graph) if self._is_detailed else graph
        found = decoder.steps(searched, speech)
        if not found and not (command.config.get("FORCEOUT", False) and not self._is_detailed):
            return [], None, False
        steps = found[0] if found else decoder.unfinished_steps(graph, speech)
        if self._is_detailed:
            words, labels = detailed_labels(
                decoder, expanded, graph, steps, command.has("m"), command.has("f")
            )
            return words, [labels], True
        words = word_segments(
            expanded, *(steps[name].tolist() for name in ("label", "frame", "score"))
        )
        return words, [word_labels(words)], bool(found)

    def _alternatives(
        self,
        name: str,
        network: SlfNetwork,
        expanded: ExpandedNetworks,
        graph: Graph,
        speech: SpeakerFrames,
        period: float,
    ) -> tuple[list[WordSegment], Transcription | None, bool]:
        command = self._command
        if not (lattice := self._decoder.lattice(expanded, graph, speech)):
            return [], None, False
        if extension := command.get("z"):
            lines = lattice_lines(lattice, network, self._decoder, command, name, period)
            write_lines(renamed(name, command.get("l"), extension), lines, 3211)
        sentences = best_sentences(lattice, max([*command.uses("n")[-1], 1][1], 1))
        return sentences[0], list(map(word_labels, sentences)), True

    def _outcome(
        self,
        words: Sequence[WordSegment],
        found: Transcription | None,
        is_whole: bool,
        frames: int,
        period: float,
    ) -> _FileResult:
        command, summary = self._command, "No tokens survived to final node of network"
        if is_whole:
            said, total = " ".join(word for word, *_ in words), sum(each.score for each in words)
            summary = f"{said}  ==  [{frames} frames] {total / frames:.4f}"
        levels = self._is_detailed, command.has("m") and command.has("f")
        return _FileResult(
            found
            and [formatted(labels, command.get("o", ""), period, *levels) for labels in found],
            summary,
            is_whole,
        )
