"""Counts, sizes and crawled text as messages show them."""

from __future__ import annotations

import re

# C0 and C1 controls but tab and newline, and the marks that reorder text.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    return CONTROLS.sub("\ufffd", text)


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if round(count, 1) < 1000 or unit == "GB":
            break
        count /= 1000
    return f"{count:.{int(unit != 'B')}f} {unit}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds) % 60} s"
