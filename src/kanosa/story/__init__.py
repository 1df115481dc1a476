"""Branching stories that are steered by voice."""
