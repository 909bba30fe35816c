"""Crawl a site into one SQLite file and search it, in Chinese and English.

These names are the whole public API. Each loads on first use, so a search never imports the crawler.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawldb.errors import SiteseekError
    from crawler.robots import RobotsRules
    from parser.extract import parse_html
    from parser.page import Page
    from searcher.results import Hit, Results
    from siteseek.api import Index, open

__all__ = ["Hit", "Index", "Page", "Results", "RobotsRules", "SiteseekError", "open", "parse_html"]

_HOMES = {
    "Hit": "searcher.results",
    "Index": "siteseek.api",
    "Page": "parser.page",
    "Results": "searcher.results",
    "RobotsRules": "crawler.robots",
    "SiteseekError": "crawldb.errors",
    "open": "siteseek.api",
    "parse_html": "parser.extract",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'siteseek' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
