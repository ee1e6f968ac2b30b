"""The one error that users see."""


class PiicrfError(Exception):
    """Bad input or set-up. The message gives the cause and the fix, and never quotes the user's text."""
