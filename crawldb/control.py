"""How a running job is told to pause or stop."""

from __future__ import annotations

import time
from dataclasses import dataclass


@dataclass
class Control:
    """Set by signal handlers and the job's watcher thread; read by the stages between steps."""

    paused: bool = False
    stopping: bool = False

    def keep_going(self) -> bool:
        """Waits out a pause."""
        while self.paused and not self.stopping:
            time.sleep(0.05)
        return not self.stopping
