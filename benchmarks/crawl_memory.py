"""Peak memory and time of a crawl, at two sizes.

python benchmarks/crawl_memory.py [crawl|run]
"""

import sys
from functools import partial

from rig import FLAT_OUT, made_up_hosts, scratch, siteseek, tree_page

for pages in (20_000, 200_000):
    with made_up_hosts(1, partial(tree_page, pages=pages)) as hosts, scratch() as folder:
        cost, summary = siteseek(folder, *(sys.argv[1:] or ["crawl"]), *hosts, *FLAT_OUT)
    print(f"{summary['fetches']:9,} fetches{cost.seconds:6.0f} s{cost.peak_megabytes:6.0f} MB")
