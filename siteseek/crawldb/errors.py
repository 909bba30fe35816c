"""Every error that reaches a user.

SiteseekError        the job could not be done (exit status 1)
├── UsageError       wrong arguments or configuration (exit status 2)
├── NoDatabase       there is no file to search or to go on with
├── Busy             another job holds the database
├── Unreachable      no site of the run answered
├── NotStored        the database has no such page
└── Unreadable       one document cannot be used; in a job it becomes a row, and the job goes on
"""


class SiteseekError(Exception):
    """The message is one sentence: the thing, the cause and the next step."""


class UsageError(SiteseekError):
    """The arguments or the configuration are wrong."""


class NoDatabase(SiteseekError):
    """There is no database at the path, which is the only argument."""

    def __str__(self) -> str:
        return f"There is no database at {self.args[0]}; make one with `siteseek run URL`, or name yours with --db."


class Busy(SiteseekError):
    """Another job holds the database."""


class Unreachable(SiteseekError):
    """No site of the run answered."""


class NotStored(SiteseekError):
    """The database has nothing of the kind for this URL."""


class Unreadable(SiteseekError):
    """One document is corrupt, encrypted or past a limit."""
