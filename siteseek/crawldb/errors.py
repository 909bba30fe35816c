"""Every error that reaches a user.

SiteseekError        the job could not be done (exit status 1)
├── UsageError       wrong arguments or configuration (exit status 2)
└── Unreadable       one document cannot be used; in a job it becomes a row, and the job goes on
"""


class SiteseekError(Exception):
    """The message is one sentence: the thing, the cause and the next step."""


class UsageError(SiteseekError):
    """The arguments or the configuration are wrong."""


class Unreadable(SiteseekError):
    """One document is corrupt, encrypted or past a limit."""
