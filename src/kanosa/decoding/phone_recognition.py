"""Phone recognition: writing down a recorded word in a model's own phones."""

from kanosa.arrays import Ragged
from kanosa.audio.clips import clip_word
from kanosa.corpus import Recording
from kanosa.errors import naming, require
from kanosa.hmm.viterbi import GraphDecoder
from kanosa.language.lexicon import ANY_PHONE, PAUSE_PHONES, Pronunciation
from kanosa.language.network import SILENCE, WordArc, WordNetwork
from kanosa.model.compiling import compile_networks
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model
from kanosa.model.monophones import Monophones

_PHONE_PENALTIES = (15.0, 40.0)  # Each gives a spelling: one full, one of the clearest phones.


class PhoneRecognizer:
    """A free loop of a model's phones, each scored by the best of its states in any context."""

    def __init__(self, model: Model) -> None:
        self._model, self._monophones = model, Monophones(model.inventory, model.acoustic.emissions)
        phones = [name for name in self._monophones.units if name not in (*PAUSE_PHONES, ANY_PHONE)]
        lexicon = {phone: (Pronunciation((phone,)),) for phone in phones}
        inventory = Inventory(
            self._monophones.units, {SILENCE: model.inventory.lexicon[SILENCE], **lexicon}
        )

        def loop(penalty: float) -> WordNetwork:
            arcs = [WordArc(1, 2, phone, -penalty) for phone in phones]
            ends = [WordArc(0, 1, SILENCE), WordArc(2, 1, None), WordArc(2, 3, SILENCE)]
            return WordNetwork([*arcs, *ends], {3: 0.0})

        loops = list(map(loop, _PHONE_PENALTIES))
        self._graphs, self._symbols, _ = compile_networks(
            loops, inventory, model.acoustic.transitions
        )

    def __call__(self, take: Recording) -> list[Pronunciation]:
        """Return one or two pronunciations of the word in a recording."""
        sound = take.read()
        with naming(take.name):
            clip = clip_word(sound, self._model.acoustic.front_end.rate)
        frames = self._model.acoustic.frames(Ragged.of([clip.samples]))
        paths = (
            GraphDecoder(graph).best_paths(self._monophones, frames).steps[0]
            for graph in self._graphs
        )
        symbols = ((self._symbols[label] for label in path["label"]) for path in paths)
        heard = (
            tuple(str(symbol) for symbol in own if symbol not in (SILENCE, None)) for own in symbols
        )
        require(
            found := dict.fromkeys(filter(None, heard)),
            f"{take.name}: holds no speech; record it again",
        )
        return list(map(Pronunciation, found))
