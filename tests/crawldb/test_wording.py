from siteseek.crawldb.wording import counted, size


def test_a_count_agrees_with_its_noun():
    assert [counted(number, "page") for number in (0, 1, 1200)] == ["0 pages", "1 page", "1,200 pages"]


def test_a_size_that_rounds_up_takes_the_next_unit():
    assert [size(999), size(999_940), size(999_990)] == ["999 B", "999.9 kB", "1.0 MB"]
