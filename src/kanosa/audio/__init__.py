"""Samples: files, resampling and endpoints."""
