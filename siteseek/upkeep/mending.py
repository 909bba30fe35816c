"""Fixing a query that has no hits, with a pin in the config or a line in the synonyms file."""

from __future__ import annotations

import re
import shutil

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import UsageError
from siteseek.files import replacing
from siteseek.indexer.text.lexicon import read_lexicon, synonym_line
from siteseek.inspection.show import stored_row
from siteseek.watching.config_editor import ConfigEditor, editable_file, with_saved_config

SYNONYMS_FILE = "synonyms.txt"


def add_pin(project: Project, query: str, typed_url: str) -> None:
    if not (query and typed_url):
        raise UsageError("A pin needs a query and a page's URL.")
    if "${" in query + typed_url:  # a visitor wrote the query, and the config may take this for a variable
        raise UsageError("A pin that is made here cannot hold ${NAME}.")
    with reading(project.db) as connection:
        url = stored_row(connection, typed_url).url
    if "#" in typed_url:
        url = f"{url.partition('#')[0]}#{typed_url.partition('#')[2]}"
    if all((pin.query, pin.url) != (query, url) for pin in project.config.search.pins):
        editor = ConfigEditor(editable_file(project))
        editor.append("search", "pins", {"query": query, "url": url})
        editor.save(project.db)


def add_synonym(project: Project, word: str, meaning: str) -> Project:
    """Return the project with its new settings. Searches use the synonym after the next job that indexes."""
    line, path = synonym_line([word, meaning]), project.config.index.synonyms
    if not path:
        config_file = editable_file(project)
        if (path := config_file.with_name(SYNONYMS_FILE)).exists():
            raise UsageError(f"{path} exists but is not in use; name it as index.synonyms, or move it away.")
        editor = ConfigEditor(config_file)
        editor.set_key("index", "synonyms", SYNONYMS_FILE)
        path.touch()
        try:
            editor.save(project.db)
        except BaseException:
            path.unlink()
            raise
        project = with_saved_config(project)
    else:
        editable_file(project)  # raises if the path is only remembered, as the database may be a stranger's
    if line.split(", ") not in read_lexicon(project.config.index).synonyms:
        old = path.read_bytes()
        line_end = b"\r\n" if b"\r\n" in old else b"\n"
        is_ended = re.search(rb"(?:\A(?:\xef\xbb\xbf)?|\n)\Z", old)
        with replacing(path, project.db) as partial:
            partial.write_bytes(old + (b"" if is_ended else line_end) + line.encode() + line_end)
            shutil.copymode(path, partial)
    return project
