"""Pages in and out: `importing` and `exporting`, over one module for each kind of file."""
