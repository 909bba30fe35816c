"""Text to terms. The searcher reads a query with the same code."""
