"""Secrets, which a config names and does not hold."""

from __future__ import annotations

import os
import re

from siteseek.crawldb.errors import UsageError


def from_environment(text: str) -> str:
    """Fill in each ${NAME}."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"The config uses {match[0]}, which is not set; export it and run again.")
        return os.environ[match[1]].strip()

    return re.sub(r"\$\{(\w+)\}", value, text)
