"""The config's own rules for a page: selectors, fields and records."""
