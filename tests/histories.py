"""What the tests of a crawl's whole history share."""

from siteseek.crawldb.control import Control

WORDS = ["heron", "otter", "marten", "badger", "walrus", "龙井", "普洱", "乌龙"]


class StopsAfter(Control):
    def __init__(self, site, requests):
        self.site, self.requests = site, requests

    @property
    def stopping(self):
        return len(self.site.log) >= self.requests


def answers(project):
    pages = project.sql("SELECT pages.url, title, text, depth FROM pages JOIN urls USING (id) ORDER BY 1")
    ranked = [[(hit.url, round(hit.score, 4)) for hit in project.search(word, limit=50).hits] for word in WORDS]
    return pages, ranked
