"""Paths to words."""
