"""Answers about a database, one module to a question. They are plain data, ready for JSON, and lists stream."""
