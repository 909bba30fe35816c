from siteseek.crawldb.wording import counted


def test_a_count_agrees_with_its_noun():
    assert [counted(number, "page") for number in (0, 1, 1200)] == ["0 pages", "1 page", "1,200 pages"]
