"""Fitting a trained model to a voice: VTLN, MAP, MLLR and constrained MLLR."""
