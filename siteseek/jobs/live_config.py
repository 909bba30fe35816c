"""The config of a process that runs for weeks, as its file is now."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import suppress

from siteseek.config import Project
from siteseek.crawldb.errors import SiteseekError

log = logging.getLogger("siteseek")

SETTLE_SECONDS = 0.1  # half of a file that is being saved may well be a valid config
REREAD_SECONDS = 5  # settings can change with no edit of the file, as those that a database remembers do


class LiveConfig:
    """Reads the file again when it has changed. After a broken edit, the last good settings stay in use."""

    def __init__(self, project: Project, *, is_quiet: bool = False) -> None:
        """`is_quiet` is for a process whose parent follows the same file, and logs what happens to it."""
        self._is_quiet = is_quiet
        self._project, self._error = project, ""
        self._lock = threading.Lock()
        self._read_at, self._has_had_text = 0.0, False
        self._stamp = file_stamp(self._project)
        self._read(self._stamp)

    @property
    def project(self) -> Project:
        """The same object for as long as the settings are the same."""
        self._follow()
        return self._project

    @property
    def error(self) -> str:
        """Why the file as it is now is not in use, if it is not."""
        self._follow()
        return self._error

    def _follow(self) -> None:
        if not self._is_stale():
            return
        with self._lock:
            if (stamp := file_stamp(self._project)) != self._stamp:
                time.sleep(SETTLE_SECONDS)
            if self._is_stale() and stamp == file_stamp(self._project):
                self._read(stamp)
                self._stamp = stamp

    def _is_stale(self) -> bool:
        return time.monotonic() - self._read_at > REREAD_SECONDS or file_stamp(self._project) != self._stamp

    def _read(self, stamp: tuple[int, ...] | None) -> None:
        file, fault = self._project.config_file, ""
        self._has_had_text |= bool(stamp)
        if not stamp and self._has_had_text:  # as a full disk leaves it; the defaults would remove pages
            fault = f"{file} is empty or missing."
        elif stamp or not (file and file.exists()):
            try:
                project = self._project.reloaded()
            except (SiteseekError, OSError) as error:
                fault = str(error)
            else:
                if project != self._project:
                    self._project = project
                    self._log(logging.INFO, "The changed settings are now in use.")
        message = f"{fault} The last good settings stay in use." if fault else ""
        if message and message != self._error:
            self._log(logging.ERROR, message)
        self._error, self._read_at = message, time.monotonic()

    def _log(self, level: int, message: str) -> None:
        if not self._is_quiet:
            log.log(level, "%s", message)


def file_stamp(project: Project) -> tuple[int, ...] | None:
    """It differs after any edit of the config. None if there is no file, or an empty one."""
    with suppress(OSError):
        if project.config_file and (status := project.config_file.stat()).st_size:
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
