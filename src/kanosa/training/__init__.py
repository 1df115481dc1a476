"""Initialisation, re-estimation and the recipes that chain them."""
