"""The recipe of the bundled model `any`."""
