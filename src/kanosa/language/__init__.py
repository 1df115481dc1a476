"""Text to word networks: lexicons, G2P, grammars, n-gram language models, and WER."""
