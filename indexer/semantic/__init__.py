"""Embeddings for semantic search. Only graph.py and encoder.py need the `semantic` extra."""
