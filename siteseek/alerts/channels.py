"""Sending one message. No error names the URL."""

from __future__ import annotations

import http.client
import json
import urllib.request
from typing import Any
from urllib.error import HTTPError, URLError

from siteseek.crawldb.environment import from_environment
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.wording import counted, printable

TIMEOUT_SECONDS = 20

Message = dict[str, Any]  # {alert, hits}, and perhaps {problem} or {test}


def send(channel: str, url: str, message: Message) -> None:
    """Raises SiteseekError unless the message was accepted."""
    (_post if channel == "webhook" else _notify)(from_environment(url), message)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, and its 200 would pass for a delivery."""

    def redirect_request(self, *_: Any) -> None:
        return None


def _post(url: str, message: Message) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "siteseek"}
    try:
        if not url.startswith(("http://", "https://")):
            raise ValueError
        request = urllib.request.Request(url, json.dumps(message, ensure_ascii=False).encode(), headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
    except HTTPError as error:
        raise SiteseekError(f"it answered {error.code}") from None
    except (ValueError, http.client.InvalidURL):
        raise SiteseekError("it is not a valid http or https URL") from None
    except (OSError, http.client.HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise SiteseekError(f"it cannot be reached ({getattr(cause, 'strerror', 0) or type(cause).__name__})") from None


def _notify(url: str, message: Message) -> None:
    try:
        import apprise
    except ImportError:
        raise SiteseekError("it needs the notify extra; run `pip install '.[notify]'` in siteseek's folder") from None
    sender = apprise.Apprise()
    if not sender.add(url):
        raise SiteseekError("it is not a URL that Apprise knows")
    hits = message["hits"]
    title = "a problem" if "problem" in message else "a test" if "test" in message else counted(len(hits), "new page")
    body = message.get("problem") or "\n\n".join(f"{hit['title']}\n{hit['url']}\n{hit['snippet']}" for hit in hits)
    # Declared as plain text, it is escaped for the services that take HTML.
    if not sender.notify(printable(body or title), f"{message['alert']}: {title}", body_format="text"):
        raise SiteseekError("the service refused it or cannot be reached")
