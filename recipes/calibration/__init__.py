"""The recipe for the default calibrations. Run it with `python -m recipes.calibration`."""
