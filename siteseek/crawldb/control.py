"""The state that a running job shares between threads: its progress, and requests to pause or stop."""

from __future__ import annotations

import time
from dataclasses import dataclass


@dataclass
class Tally:
    """How far a job has come. Any thread may read it."""

    stage: str = "starting"
    fetches: int = 0
    bytes: int = 0
    visited: int = 0
    failed: int = 0
    queued: int = 0


@dataclass
class Control:
    """Set by signal handlers and the job's monitor thread; read by the stages between steps."""

    paused: bool = False
    stopped: bool = False  # by `siteseek stop`: this job ends, and a schedule goes on
    interrupted: bool = False  # by a signal: the whole process is ending

    @property
    def stopping(self) -> bool:
        return self.stopped or self.interrupted

    def keep_going(self) -> bool:
        """Blocks while the job is paused."""
        while self.paused and not self.stopping:
            time.sleep(0.05)
        return not self.stopping
