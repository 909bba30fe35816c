"""What all of a server's processes have in common. The main process makes it, and its workers inherit it.

The files have no names, so nothing is left behind, even by `kill -9`, and a read-only folder is no obstacle.
"""

from __future__ import annotations

import fcntl
import mmap
import os
import tempfile
from dataclasses import dataclass


def unnamed_file() -> int:
    """A descriptor of an empty file. Each write goes to the file's end."""
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("siteseek")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)
    return descriptor


class SharedNumbers:
    """Floats in shared memory. Only one process writes to each, so there is no lock that a dead one could hold."""

    def __init__(self, count: int) -> None:
        descriptor = unnamed_file()
        os.ftruncate(descriptor, 8 * count)
        self.__setstate__(descriptor)

    def __getstate__(self) -> int:
        return self.descriptor

    def __setstate__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.values = memoryview(mmap.mmap(descriptor, 0)).cast("d")


@dataclass(frozen=True)
class Shared:
    address: str  # that the server is bound to
    port: int
    visitor_key: str
    click_key: bytes  # signs the hits that the search page offers
    signed_out: int  # the descriptor of a file of the sessions that have ended since the start
    connections: SharedNumbers  # how many each process has open
    figures: SharedNumbers  # for metrics.py

    @property
    def descriptors(self) -> list[int]:
        return [self.signed_out, self.connections.descriptor, self.figures.descriptor]
