"""HTK: whole words of 8 states and 8 Gaussians, from a flat start."""

import re
import shutil
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.peers.peer import Peer
from kanosa.corpus import Recording

_SETTINGS = (
    *("SOURCEFORMAT = WAV", "TARGETRATE = 100000.0"),
    *("WINDOWSIZE = 250000.0", "USEHAMMING = T", "PREEMCOEF = 0.97", "NUMCHANS = 26"),
    *("CEPLIFTER = 22", "NUMCEPS = 12", "SAVEWITHCRC = F"),
)
_PASSES = {1: 8, 2: 4, 4: 4, 8: 4}


class Htk(Peer):
    settings = ("TARGETKIND = MFCC_E_D_A",)
    kind = "MFCC_E_D_A"

    @staticmethod
    def installed() -> bool:
        return bool(shutil.which("HERest"))

    def analyse(self, recordings: Sequence[Recording]) -> None:
        self.write("config", [*_SETTINGS, *self.settings])
        self.write("copy.scp", (f'"{r.audio}" u{i}.mfc' for i, r in enumerate(recordings)))
        self.write("features.scp", (f"u{i}.mfc" for i in range(len(recordings))))
        self.shell("HCopy -C config -S copy.scp")

    def train(self, recordings: Sequence[Recording]) -> None:
        words = sorted({recording.text for recording in recordings})
        self.analyse(recordings)
        self.write("models", [*words, "sil"])
        self.write("dictionary", [*(f"{word} {word}" for word in words), "sil [] sil"])
        self.write("grammar", [f"( [sil] ( {' | '.join(words)} ) [sil] )"])
        entries = (f'"u{i}.lab"\nsil\n{r.text}\nsil\n.' for i, r in enumerate(recordings))
        self.write("labels.mlf", ["#!MLF!#", *entries])
        options, gaussian = self.flat_start()
        units = [definition(word, 8, gaussian) for word in words]
        self.write("all.mmf", [options, *units, definition("sil", 3, gaussian)])
        for gaussians, passes in _PASSES.items():
            if gaussians > 1:
                self.write("split.hed", [f"MU {gaussians} {{*.state[2-9].mix}}"])
                self.shell("HHEd -H all.mmf split.hed models")
            for _ in range(passes):
                self.shell(
                    "HERest -t 250 150 1000 -I labels.mlf -S features.scp -H all.mmf -M . models"
                )

    def flat_start(self) -> tuple[str, str]:
        """The head of a model file, with its variance floor; and the Gaussian of all frames."""
        options = f"~o <VECSIZE> 39 <{self.kind}>"
        zero, one = "<MEAN> 39" + " 0" * 39, "<VARIANCE> 39" + " 1" * 39
        self.write("plain", [f"TARGETKIND = {self.kind}"])
        self.write("proto", [options, definition("proto", 1, f"{zero}\n{one}")])
        self.shell("mkdir -p flat; HCompV -C plain -f 0.01 -m -S features.scp -M flat proto")
        flat, floor = ((self.folder / "flat" / name).read_text() for name in ("proto", "vFloors"))
        return f"{options}\n{floor}", flat[flat.index("<MEAN>") : flat.index("<GCONST>")]

    def heard(self, count: int) -> list[str]:
        entries = re.findall(r'u(\d+)\.rec"\n([^.]*)', (self.folder / "heard.mlf").read_text())
        found = {int(number): " ".join(words.split()) for number, words in entries}
        return [found.get(number, "") for number in range(count)]

    def decoder(self, recordings: Sequence[Recording]) -> Callable[[], list[str]]:
        self.analyse(recordings)
        self.shell("HParse grammar network")

        def decode() -> list[str]:
            self.shell(
                "HVite -o ST -H all.mmf -S features.scp -i heard.mlf -w network dictionary models"
            )
            return self.heard(len(recordings))

        return decode


def definition(name: str, states: int, gaussian: str) -> str:
    matrix = 0.6 * np.eye(states + 2) + 0.4 * np.eye(states + 2, k=1)
    matrix[0, :2], matrix[-1] = (0, 1), 0
    return "\n".join(
        [
            f'~h "{name}" <BEGINHMM> <NUMSTATES> {states + 2}',
            *(f"<STATE> {state + 2}\n{gaussian}" for state in range(states)),
            f"<TRANSP> {states + 2}",
            *(" ".join(map(str, row)) for row in matrix),
            "<ENDHMM>",
        ]
    )
