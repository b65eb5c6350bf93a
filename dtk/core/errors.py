"""The errors that dtk reports in one line, without a traceback."""


class DtkError(Exception):
    """Bad input. The message names the file, the line or key, and the cause."""


class UnusableUtterance(DtkError):
    """One utterance cannot be used. A stage lists it and carries on, so the message is just the cause."""
