"""Small speech recognisers from hidden Markov models, in any language, on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kanosa.errors import KanosaError

if TYPE_CHECKING:
    from kanosa import hmm
    from kanosa.api import Recognizer, load, train
    from kanosa.api.language_models import lm
    from kanosa.corpus.checks import check
    from kanosa.decoding.results import Hit, Result
    from kanosa.evaluation.protocols import crossvalidate, evaluate
    from kanosa.evaluation.temporal_plot import decompose

__version__ = "0.1.0"
__all__ = [
    "Hit",
    "KanosaError",
    "Recognizer",
    "Result",
    "check",
    "crossvalidate",
    "decompose",
    "evaluate",
    "hmm",
    "lm",
    "load",
    "train",
]

# Imported on first use, so that `kanosa --help` does not wait for Numba.
_HOMES = {
    "Hit": "decoding.results",
    "Recognizer": "api",
    "Result": "decoding.results",
    "check": "corpus.checks",
    "crossvalidate": "evaluation.protocols",
    "decompose": "evaluation.temporal_plot",
    "evaluate": "evaluation.protocols",
    "lm": "api.language_models",
    "load": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name == "hmm":
        return import_module("kanosa.hmm")
    if name in _HOMES:
        return getattr(import_module(f"kanosa.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kanosa' has no attribute {name!r}")
