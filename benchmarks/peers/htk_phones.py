"""HTK on AN4: the usual recipe, from a flat start to tied word-internal triphones."""

from collections.abc import Sequence

from benchmarks.data import AN4, DATA
from benchmarks.peers.htk import Htk, definition
from kanosa.corpus import Recording
from kanosa.language.lexicon_files import read_lexicon

_REFERENCE = DATA / "htk-reference" / "common" / "an4"
_BEAMS = "-t 250 150 1000"
_CLASSES = {
    "vowel": "aa ae ah ao aw ay eh er ey ih iy ow uw",
    "front": "ae eh ey ih iy y",
    "back": "aa ao ow uw w",
    "high": "ih iy uw ey ay",
    "low": "aa ae ah ao aw ay",
    "stop": "b d g k p t",
    "nasal": "m n",
    "fricative": "ch f hh jh s th v z",
    "sibilant": "ch jh s z",
    "glide": "er l r w y",
    "labial": "b f m p v w",
    "coronal": "d l n s t th z",
    "velar": "g k",
    "voiceless": "ch f hh k p s t th",
}


class HtkPhones(Htk):
    """Its decoder and aligner use the reference triphones: 286 states of 8 Gaussians."""

    settings = ("TARGETKIND = MFCC_0",)
    kind = "MFCC_0_D_A_Z"

    def prepare(self, recordings: Sequence[Recording]) -> None:
        self.analyse(recordings)
        self.shell(
            f"for name in dict bigram.slf tri8.mmf tiedlist; do cp -f {_REFERENCE}/$name .; done"
        )
        self.write("plain", [f"TARGETKIND = {self.kind}"])
        self.write("load", [f"TARGETKIND = {self.kind}", "FORCECXTEXP = T", "ALLOWXWRDEXP = F"])
        entries = (
            f'"u{i}.lab"\n' + "\n".join([*r.text.split(), "."]) for i, r in enumerate(recordings)
        )
        self.write("words.mlf", ["#!MLF!#", *entries])

    def align(
        self, models: str = "tri8.mmf", names: str = "tiedlist", config: str = "load"
    ) -> None:
        self.shell(
            f"HVite -a -m -b SILENCE {_BEAMS} -o SWT -y lab -C {config} -H {models} -I words.mlf "
            f"-S features.scp -i aligned.mlf dict {names}"
        )

    def reestimate(
        self,
        passes: int = 1,
        labels: str = "aligned.mlf",
        models: str = "tri8.mmf",
        names: str = "tiedlist",
    ) -> None:
        line = f"HERest {_BEAMS} -C plain -I {labels} -S features.scp -s stats"
        line += f" -B -H {models} -M out {names}"
        (self.folder / "out").mkdir(exist_ok=True)
        for _ in range(passes):
            self.shell(line)

    def decode(self, count: int, models: str = "tri8.mmf", names: str = "tiedlist") -> list[str]:
        self.shell(
            f"HVite -t 300 -s 12 -p -20 -o ST -C load -H {models} -S features.scp -i heard.mlf "
            f"-w bigram.slf dict {names}"
        )
        return self.heard(count)

    def train(self, recordings: Sequence[Recording]) -> None:
        """31 passes and one realignment. The model is out/all.mmf, and its list is tied."""
        self.prepare(recordings)
        entries = read_lexicon(AN4 / "an4.dic")
        phones = sorted({phone.lower() for _, (units, _) in entries for phone in units})
        options, gaussian = self.flat_start()
        units = [definition(phone, 3, gaussian) for phone in [*phones, "sil"]]
        (self.folder / "out").mkdir(exist_ok=True)
        self.write("out/all.mmf", [options, *units, definition("sp", 1, gaussian)])
        self.write("phones", [*phones, "sil", "sp"])

        def edit(commands: Sequence[str], names: str) -> None:
            self.write("edit.hed", commands)
            self.shell(f"HHEd -B -H out/all.mmf edit.hed {names}")

        def relabel(commands: Sequence[str], arguments: str) -> None:
            self.write("edit.led", commands)
            self.shell(f"HLEd {arguments.replace('SCRIPT', 'edit.led')}")

        relabel(["EX", "IS sil sil", "DE sp"], "-d dict -i labels.mlf SCRIPT words.mlf")
        self.reestimate(4, "labels.mlf", "out/all.mmf", "phones")
        pauses = ["AT 2 4 0.2 {sil.transP}", "AT 4 2 0.2 {sil.transP}", "AT 1 3 0.3 {sp.transP}"]
        edit([*pauses, "TI pause {sil.state[3],sp.state[2]}"], "phones")
        relabel(["EX", "IS sil sil"], "-d dict -i labels.mlf SCRIPT words.mlf")
        self.reestimate(3, "labels.mlf", "out/all.mmf", "phones")
        self.align("out/all.mmf", "phones", "plain")
        self.reestimate(3, "aligned.mlf", "out/all.mmf", "phones")

        relabel(["WB sp", "WB sil", "TC"], "-n triphones -i labels.mlf SCRIPT aligned.mlf")
        kin = {phone: f"({phone},*-{phone},{phone}+*,*-{phone}+*)" for phone in phones}
        edit(["CL triphones", *(f"TI T_{p} {{{own}.transP}}" for p, own in kin.items())], "phones")
        self.reestimate(3, "labels.mlf", "out/all.mmf", "triphones")
        self.write("words.ded", ["TC"])
        self.shell("grep ' sp$' dict | LC_ALL=C sort > sorted")
        self.shell("HDMan -b sp -g words.ded -n needed contexts sorted")
        questions = [
            f'QS "{side}_{name}" {{ {",".join(form.format(phone) for phone in members.split())} }}'
            for name, members in (_CLASSES | {phone: phone for phone in phones}).items()
            for side, form in (("L", "{}-*"), ("R", "*+{}"))
        ]
        trees = [
            f'TB 350 "{p}_{n}_" {{{own}.state[{n}]}}' for p, own in kin.items() for n in (2, 3, 4)
        ]
        self.shell("sort -u needed triphones > all")
        edit(["RO 100 stats", *questions, *trees, "AU all", "CO tied"], "triphones")
        for gaussians, passes in {1: 4, 2: 4, 4: 4, 8: 6}.items():
            if gaussians > 1:
                edit([f"MU {gaussians} {{*.state[2-4].mix}}"], "tied")
            self.reestimate(passes, "labels.mlf", "out/all.mmf", "tied")
