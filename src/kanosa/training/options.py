"""What a user may choose about training. It is light to import, as the command line reads it."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Literal, get_args

from kanosa.encoder_sizes import EncoderSize, chosen_encoder
from kanosa.errors import require
from kanosa.files import PathLike

if TYPE_CHECKING:
    from kanosa.corpus.reading import Inputs

Method = Literal["encoder", "gmm", "vq", "hybrid"]
Features = Literal["encoder", "fbank"]
Units = Literal["words", "phones"]
SpeechKind = Literal["isolated", "connected"]
PhoneContext = Literal["cross-word", "word-internal", "none"]
Init = Literal["segmental", "flat", "temporal"]

CHOICES = {
    "method": get_args(Method),
    "encoder": get_args(EncoderSize),
    "features": get_args(Features),
    "units": get_args(Units),
    "speech": get_args(SpeechKind),
    "context": get_args(PhoneContext),
    "init": get_args(Init),
}
LIMITS = {
    "states": (1, 100),
    "gaussians": (1, 256),
    "codewords": (2, 1024),
    "tied_states": (10, 20_000),
    "augment": (0, 100),
    "epochs": (1, 1000),
}
_WITH_GAUSSIANS = ("gmm", "hybrid", None)
_FOR_PHONES = ("lexicon", "language", "context", "tied_states", "questions")


@dataclass(frozen=True)
class TrainingOptions:
    """The options of `kanosa train`. What is left at None is chosen to suit the data."""

    method: Method | None = None
    units: Units | None = None
    speech: SpeechKind | None = None
    init: Init = "segmental"
    features: Features | None = None
    epochs: int | None = None
    states: int | None = None
    gaussians: int | None = None
    codewords: int | None = None
    lexicon: PathLike | None = None
    language: str | None = None
    context: PhoneContext | None = None
    tied_states: int | None = None
    questions: PathLike | None = None
    encoder: EncoderSize | None = None
    weights: PathLike | None = None
    denoise: bool = False
    warp_training: bool = False
    speaker_adaptive: bool | None = None
    augment: int | None = None
    noise: Inputs = ()
    others: Inputs = ()

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            allowed = (*choices, getattr(TrainingOptions, name))
            require(getattr(self, name) in allowed, f"{name} must be {' or '.join(choices)}")
        for name, (least, most) in LIMITS.items():
            size = getattr(self, name)
            fits = size is None or (isinstance(size, Integral) and least <= int(size) <= most)
            require(fits, f"{name} must be a whole number from {least} to {most}")
        require(
            self.method in _WITH_GAUSSIANS or not self.gaussians, "gaussians go with the method gmm"
        )
        require(
            self.method in ("hybrid", None) or not (self.features or self.epochs),
            "features and epochs go with the method hybrid",
        )
        chosen_encoder(self.encoder, self.weights)
        require(
            self.method in ("vq", None) or not self.codewords, "codewords go with the method vq"
        )
        require(
            self.augment != 0 or not self.noise, "noise goes into copies, so augment cannot be 0"
        )
        for name in self.phone_options:
            require(self.units != "words", f"{name.replace('_', ' ')}: goes with the units phones")
        require(
            self.method in _WITH_GAUSSIANS or self.units != "phones",
            "phones need the method gmm or hybrid",
        )
        require(
            self.method != "vq" or self.speech != "connected",
            "connected speech needs the method encoder, gmm or hybrid",
        )
        require(
            not (self.lexicon and self.language),
            "give a lexicon or a language, not both: the lexicon teaches how to say words it lacks",
        )
        require(
            self.context != "none" or not (self.tied_states or self.questions),
            "tied states and questions need a context other than none",
        )

    @property
    def is_for_single_words(self) -> bool:
        """Whether whole words are trained, from recordings that each hold one."""
        return self.units == "words" and self.speech == "isolated"

    @property
    def uses_encoder(self) -> bool:
        """Whether the front end is the pretrained encoder."""
        return self.method == "encoder" or (self.method == "hybrid" and self.features != "fbank")

    @property
    def phone_options(self) -> list[str]:
        """The names of the options that were given and that only phones can use."""
        return [name for name in _FOR_PHONES if getattr(self, name)]
