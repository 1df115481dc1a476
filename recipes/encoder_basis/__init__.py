"""Learns the file that suits the encoder to telling words apart. See docs/encoder.md."""
