"""Metrics: their recipes, and the proof that a recipe must pass on a node before it is used."""
