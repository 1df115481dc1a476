"""Units, the lexicon and the model file; compiles a word network to a graph."""
