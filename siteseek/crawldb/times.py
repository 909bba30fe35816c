"""Times as the file stores them: ISO 8601 in UTC, which sorts as text."""

from __future__ import annotations

import time
from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    """A time with no zone is taken as UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="seconds") + "Z"


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time()))
