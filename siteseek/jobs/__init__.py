"""Work that writes: a run, its stages and its schedule."""

import os

from siteseek.crawldb.errors import SiteseekError

if os.name != "posix":  # jobs rely on its signals, process groups and resource limits
    raise SiteseekError("Crawling needs a POSIX system such as Linux or macOS; on Windows, use WSL.")
