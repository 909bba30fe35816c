"""Matching by meaning. Only graph.py and encoder.py need the `semantic` extra."""
