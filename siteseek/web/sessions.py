"""Sign-ins. A session's cookie is signed with a token and does not hold it, so a new token ends them all."""

from __future__ import annotations

import fcntl
import hashlib
import hmac
import logging
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

SESSION_SECONDS = 14 * 24 * 3600


class Sessions:
    def __init__(
        self, database: Path, ended_since_start: int, server: str, cookie_path: str, *, is_secure: bool
    ) -> None:
        """`ended_since_start` is the descriptor of a file that the server's processes share, and can always write.

        Browsers share cookies among the ports of a host, so `server` goes into the cookie's name.
        """
        self._name = f"siteseek_{hashlib.sha256(server.encode()).hexdigest()[:8]}"
        self._path, self._is_secure = cookie_path, is_secure
        self._ended_file = Path(f"{database.absolute()}.signed-out")  # it outlasts a restart
        self._ended_since_start = ended_since_start

    def begin(self, response: Response, token: str) -> None:
        cookie = self._signed(f"{int(time.time()) + SESSION_SECONDS}-{secrets.token_hex(8)}", token)
        response.set_cookie(self._name, cookie, SESSION_SECONDS, path=self._path, secure=self._is_secure, httponly=True)

    def is_open(self, request: Request, token: str) -> bool:
        if not (token and (cookie := request.cookies.get(self._name))):
            return False
        session = cookie.partition(".")[0]
        is_genuine = hmac.compare_digest(cookie.encode(), self._signed(session, token).encode())
        return is_genuine and _is_current(session) and session not in self._all_ended()

    def end(self, request: Request, response: Response, tokens: list[str]) -> None:
        response.delete_cookie(self._name, path=self._path)
        if any(self.is_open(request, token) for token in tokens):
            session = request.cookies[self._name].partition(".")[0]
            os.write(self._ended_since_start, f"{session}\n".encode())
            try:
                with self._ended_file.open("a") as file:
                    fcntl.flock(file, fcntl.LOCK_EX)
                    if not any(map(_is_current, self._ended_file.read_text().split())):
                        file.truncate(0)
                    file.write(f"{session}\n")
            except OSError as error:
                logging.getLogger("siteseek").warning("A sign-out holds only until a restart: %s", error)

    def _all_ended(self) -> set[str]:
        ended = os.pread(self._ended_since_start, os.fstat(self._ended_since_start).st_size, 0).decode()
        with suppress(OSError):
            ended += self._ended_file.read_text()
        return set(ended.split())

    def _signed(self, session: str, token: str) -> str:
        return f"{session}.{hmac.digest(token.encode(), f'{self._name} {session}'.encode(), 'sha256').hex()}"


def _is_current(session: str) -> bool:
    expiry = session.partition("-")[0]
    return expiry.isdecimal() and int(expiry) > time.time()
