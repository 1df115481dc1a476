"""How likely a hypothesis is to be right: one garbage model, one set of features, one calibrator."""
