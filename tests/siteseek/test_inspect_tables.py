import sys

import click
import pytest
from rich.cells import cell_len

from siteseek.cli.tables import print_facts, print_table

URL = "https://tea.example/a/long/path.html"
ROWS = [
    {"url": URL, "depth": 12, "title": "西湖龙井是绿茶，产于杭州。" * 5},
    {"url": URL, "depth": 3, "title": "\x1b[2JA b"},
]


@pytest.fixture
def on_terminal(capsys, monkeypatch):
    def printed(columns, function, *arguments):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        function(*arguments)
        text = capsys.readouterr().out
        assert "\x1b[2J" not in text
        return click.unstyle(text).splitlines()

    return printed


@pytest.mark.parametrize("columns", [45, 70, 71, 200])
def test_a_table_fits_the_terminal_and_keeps_its_urls_whole(on_terminal, columns):
    lines = on_terminal(columns, print_table, ["url", "depth", "title"], ROWS)
    assert max(map(cell_len, lines)) <= columns
    assert sum(URL in line for line in lines) == 2


def test_wrapping_loses_no_text(on_terminal):
    text = "西湖龙井是绿茶，产于杭州。 It is picked by hand in spring, 清明前 at best."
    lines = on_terminal(30, print_facts, {"about": text, "empty": None})
    assert max(map(cell_len, lines)) <= 30
    assert "".join(lines).replace(" ", "") == "about" + text.replace(" ", "")


def test_a_pipe_gets_whole_values(capsys):
    print_table(["title", "url"], ROWS)
    assert ROWS[0]["title"] in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "completion"),
    [("siteseek bro", "broken"), ("siteseek changes --d", "--diff"), ("siteseek pages --state red", "redirect")],
)
def test_the_shell_completes_commands_flags_and_values(project, words, completion):
    asking = {"_SITESEEK_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert f"plain,{completion}" in project.cli(env=asking).stdout.splitlines()
