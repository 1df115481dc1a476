"""Text to word networks."""
