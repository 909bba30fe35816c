"""Crawl a site into one SQLite file and search it, in Chinese and English.

These names are the whole public API. Each loads on first use, so a search never imports the crawler.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from siteseek.api import Index, open
    from siteseek.crawldb.errors import SiteseekError
    from siteseek.crawler.fetch.robots import RobotsRules
    from siteseek.parser.html.extract import parse_html
    from siteseek.parser.page import Page
    from siteseek.searcher.results import Hit, Results

__all__ = ["Hit", "Index", "Page", "Results", "RobotsRules", "SiteseekError", "open", "parse_html"]

_HOMES = {
    "Hit": "siteseek.searcher.results",
    "Index": "siteseek.api",
    "Page": "siteseek.parser.page",
    "Results": "siteseek.searcher.results",
    "RobotsRules": "siteseek.crawler.fetch.robots",
    "SiteseekError": "siteseek.crawldb.errors",
    "open": "siteseek.api",
    "parse_html": "siteseek.parser.html.extract",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'siteseek' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
