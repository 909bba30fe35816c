"""Times as the file stores them: ISO 8601 in UTC, which sorts as text."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import UTC, datetime, tzinfo


def stamp(moment: datetime) -> str:
    """The time in the stored format. A naive time is taken as UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="seconds") + "Z"


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time()))


def zone_named(name: str) -> tzinfo:
    """The time zone with this IANA name, or UTC for an empty name."""
    if not name:
        return UTC
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def day_of(published: str, zone: tzinfo) -> str:
    with suppress(OverflowError):
        return datetime.fromisoformat(published).astimezone(zone).date().isoformat()
    return published[:10]
