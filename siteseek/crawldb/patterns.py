"""Regular expressions that people write in the config."""

from __future__ import annotations

import re


def check_pattern(key: str, pattern: str) -> None:
    """Raises ValueError, as the settings' own checks do."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:  # a huge count, deep groups, or mixed flags
        raise ValueError(
            f"{key}: '{pattern:.200}' is not a regular expression ({error}); write \\ before a literal symbol"
        ) from None
