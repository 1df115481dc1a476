"""Distils the small encoder from the large one. See docs/encoder.md."""
