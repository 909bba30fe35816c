"""Removing a site: it leaves the config and its text is erased. Unlike a forgotten one, it can be added again."""

from __future__ import annotations

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.control import Control
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.rows import column
from siteseek.jobs.pipeline import known_sites
from siteseek.upkeep.forgetting import Choice, forget, preview
from siteseek.watching.config_editor import ConfigEditor, editable_file, with_saved_config


def pages_to_erase(project: Project, name: str) -> int:
    """Raises if the site cannot be removed."""
    site = next((one for one in known_sites(project) if one.name == name), None)
    if site and name not in project.config.sites and site.seeds.keys() - site.typed.keys():
        raise UsageError(f'The seeds of "{name}" are in [crawl]; take them out of the config, and then remove it.')
    if name in project.config.sites:
        editable_file(project)
    with reading(project.db) as connection:
        if column(connection, "SELECT 1 FROM sites WHERE name = ?", (name,)):
            return preview(connection, Choice(sites=[name], is_removal=True)).pages
    if not site:
        raise UsageError(f'There is no site "{name}".')
    return 0


def remove_site(project: Project, name: str, *, control: Control | None = None) -> None:
    """Edit the config first. If erasing then fails, the site is still listed, and removing it can be tried again."""
    pages_to_erase(project, name)
    if name in project.config.sites:
        editor = ConfigEditor(editable_file(project))
        editor.comment_out("sites", name)
        editor.save(project.db)
        project = with_saved_config(project)
    with reading(project.db) as connection:
        is_stored = column(connection, "SELECT 1 FROM sites WHERE name = ?", (name,))
    if is_stored:
        forget(project, Choice(sites=[name], is_removal=True), control=control)
