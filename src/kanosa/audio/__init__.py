"""Samples: files, the microphone, resampling, voice activity detection (VAD), and noise."""
