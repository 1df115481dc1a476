"""A model as a speech-to-text and wake-word service for Home Assistant."""
