"""Import and export. `importing` and `exporting` are the entry points, and each file format has its own module."""
