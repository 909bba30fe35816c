"""Secrets, which a config refers to as environment variables."""

from __future__ import annotations

import os
import re

from siteseek.crawldb.errors import UsageError

WITHHELD = "${withheld}"  # replaces a secret in the settings stored in a database


def from_environment(text: str) -> str:
    """Fill in each ${NAME}."""
    if WITHHELD in text:  # an alert's URL; a crawl checks for its own secrets before it starts
        raise UsageError("the database remembers no secret, so it waits for a run with the config (--config)")

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"The config uses {match[0]}, which is not set; export it and run again.")
        return os.environ[match[1]].strip()

    return re.sub(r"\$\{(\w+)\}", value, text)
