"""What users see on standard error: the one error class, and lines of progress."""

import sys


class PiicrfError(Exception):
    """Bad input or set-up. The message gives the cause and the fix, and never quotes the user's text."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
