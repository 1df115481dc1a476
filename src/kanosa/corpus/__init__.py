"""Labelled recordings: folders, manifests, Kaldi directories, and their checks."""

from kanosa.corpus.reading import Corpus, read_corpus, read_inputs
from kanosa.corpus.recording import Recording

__all__ = ["Corpus", "Recording", "read_corpus", "read_inputs"]
