"""A query in, ranked results out."""
