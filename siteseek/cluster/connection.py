"""Joining a Ray cluster, or starting a private one."""

from __future__ import annotations

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from unittest.mock import patch
from urllib.parse import urlsplit

from siteseek.crawldb.errors import SiteseekError, UsageError

log = logging.getLogger("siteseek")

LOCAL = "local"
OBJECT_STORE_BYTES = 200 << 20  # only links and hits pass through it
PROBE_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    if not find_spec("ray"):
        raise UsageError('Shards need Ray; in siteseek\'s folder, run `pip install ".[cluster]"`.')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite its name, this is "loopback only" anywhere
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()  # or Ray would write one in the user's home
        os.environ.setdefault("RAY_raylet_start_wait_time_s", "120")
    elif address != "auto":
        _probe(address)
    import ray

    store_bytes = OBJECT_STORE_BYTES if address == LOCAL else None
    try:
        with without_reporter() if address == LOCAL else nullcontext():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, object_store_memory=store_bytes)
    except ray.exceptions.AuthenticationError:
        raise SiteseekError(
            f"Ray at {address} did not accept this machine's token; copy ~/.ray/auth_token here from its head."
        ) from None
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise SiteseekError(f"Cannot join Ray at {address}: {str(error).splitlines()[0].rstrip('.')}.") from None
    # Ray announces a dead actor on standard output, where our JSON must stand alone.
    with patch("ray._private.worker.print_to_stdstream", _log_notice):
        try:
            yield
        finally:
            ray.shutdown()


def _log_notice(notice: dict[str, list[str]], ignore_prefix: bool) -> None:
    log.info("Ray says: %s", " ".join(notice["lines"]))


def without_reporter() -> AbstractContextManager[object]:
    """A head started in this block has no API server.

    That process serves the dashboard and usage reports. Even with both off it asks the cloud
    providers' metadata addresses where it is running (Ray 2.61, UsageStatsHead.run), and no setting stops it.
    """
    return patch("ray._private.node.Node.start_api_server")


def _probe(address: str) -> None:
    """Ray itself would try a dead address for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), PROBE_SECONDS).close()
    except ValueError:
        raise UsageError(f'--ray should be "local", "auto" or the HOST:PORT of a head, not "{address}".') from None
    except OSError as error:
        cause = (error.strerror or "no answer").lower()
        raise SiteseekError(f"Cannot reach Ray at {address}: {cause}; start it with `ray start --head`.") from None
