"""How likely a hypothesis is to be right: a garbage model, its features and a calibrator."""
