import pytest

from siteseek.crawldb.pagers import number_in


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("[7]", 7),
        ("Page 1950", 1950),
        ("第2019页", 2019),
        ("2019页", 2019),
        ("20190", 20190),
        ("2019", 0),
        ("(1999)", 0),
    ],
)
def test_a_year_is_a_page_number_only_where_the_link_says_so(text, number):
    assert number_in(text) == number
