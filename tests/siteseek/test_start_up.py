"""A run loads only what it uses."""

import subprocess
import sys

from siteseek.indexer.text.folding import fold
from siteseek.indexer.text.lexicon import STOP_WORDS

RUN = """
import sys
from siteseek.cli import main

def note(event, arguments):
    if event == "subprocess.Popen" and sys.executable in arguments[1]:
        print("worker")

sys.addaudithook(note)
try:
    main()
finally:
    print(*sys.modules)
"""
HEAVY = {
    *("worker", "numpy", "jieba", "opencc", "sqlite_utils", "smtplib", "siteseek.crawler.discover.reading"),
    *("siteseek.parser.stage", "siteseek.parser.page", "siteseek.indexer.stage", "siteseek.alerts.channels"),
}


def test_a_run_that_changes_nothing_loads_no_later_stage_and_starts_no_worker(site, project, webhook):
    def loaded():
        argv = [sys.executable, "-c", RUN, "run", "--delay", "0"]
        return HEAVY & set(subprocess.check_output(argv, cwd=project.folder, text=True, timeout=120).split())

    project.configure(f'[alerts.tea]\nquery = "绿茶"\nwebhook = "{webhook.url}"\non_problems = true')
    site.about("/", "harbour", "/tea")
    site.about("/tea", "龙井")
    project.run(site.url())
    assert loaded() == set()
    site.about("/tea", "绿茶")
    assert loaded() >= {"worker", "numpy", "siteseek.parser.stage", "siteseek.alerts.channels"}
    assert (project.finds("绿茶"), webhook.told) == (["/tea"], ["/tea"])


def test_a_new_word_list_takes_effect_in_a_run_that_changes_no_page(site, project):
    site.about("/", "otter")
    project.configure('[index]\nsynonyms = "synonyms.txt"')
    for word, found in [("marten", []), ("otter", ["/"])]:
        (project.folder / "synonyms.txt").write_text(f"lutra, {word}")
        project.run(site.url())
        assert project.finds("lutra") == found


def test_the_default_stop_words_need_no_folding():
    assert fold(STOP_WORDS) == STOP_WORDS
