"""How much of the rate that politeness allows a crawl reaches: 50 hosts, 100 ms of latency, the default pause.

python benchmarks/many_hosts.py
"""

from statistics import fmean

from rig import made_up_hosts, scratch, siteseek, tree_page
from siteseek.crawler.settings import CrawlSettings

HOSTS, PAGES, LATENCY_SECONDS = 50, 200, 0.1

with made_up_hosts(HOSTS, lambda number: tree_page(number, PAGES), LATENCY_SECONDS) as hosts, scratch() as folder:
    cost, summary = siteseek(folder, "run", *hosts)

allowed = HOSTS / fmean(CrawlSettings().delay_seconds)
# Gaps are random, so hosts end at different times: each is timed from the crawl's first request to its own last.
start = min(times[0] for times in hosts.values())
reached = sum((len(times) - 1) / (times[-1] - start) for times in hosts.values())
print(f"{summary['indexed']:,} pages in {cost.seconds:.0f} s, with parsing and indexing")
print(f"{reached:.1f} of {allowed:.1f} requests a second: {reached / allowed:.0%}")
