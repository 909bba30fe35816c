"""The best pages as hits: snippets, highlights and sections."""
