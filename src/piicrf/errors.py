"""What users see on standard error: the one error class, and lines of progress."""

import errno
import os
import sys


class PiicrfError(Exception):
    """Bad input or set-up. The message gives the cause and the fix, and never quotes the user's text."""


_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_full_disk(error: BaseException | None) -> bool:
    """safetensors has only the system's words for it, and torch.save only says which of its writes failed."""
    if isinstance(error, OSError) and error.errno:
        return error.errno in _NO_ROOM
    signs = (*map(os.strerror, _NO_ROOM), "PytorchStreamWriter failed writing", "] . unexpected pos ", "iostream error")
    return not isinstance(error, PiicrfError) and any(sign in str(error) for sign in signs)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
