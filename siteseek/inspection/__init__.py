"""Reports on a database, one module for each. They are plain data, ready for JSON, and long lists are iterators."""
