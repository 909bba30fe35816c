"""Looking after the file: `checking` and `repairing` it, `forgetting` pages, and its `storage`."""
