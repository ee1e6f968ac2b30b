"""The `piicrf` command."""

import argparse
import errno
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import piicrf
from piicrf.errors import PiicrfError, is_full_disk

_COMMANDS = ("corpora", "generate", "label", "check", "train", "quantize", "evaluate", "detect", "redact", "normalize")


def main(argv: Sequence[str] | None = None) -> int:
    name = "piicrf"
    try:
        _stand_in_for_closed_streams()
        args = _parser().parse_args(argv)
        name += f" {args.command}"
        with _threads_quiet_about_full_disk():
            status: int = args.run(args)
        sys.stdout.flush()
        return status
    except (Exception, KeyboardInterrupt) as error:
        if not (outcome := _explain(error)):
            raise
    status, message = outcome
    for stream, text in ((sys.stdout, ""), (sys.stderr, message and f"{name}: {message}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or the flush at exit fails again
    return status


def _explain(error: BaseException) -> tuple[int, str] | None:
    """The exit status and the message, or None for a bug."""
    # A library that is interrupted while it loads raises an error of its own.
    if isinstance(error, KeyboardInterrupt) or isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
        return 130, "interrupted"
    if isinstance(error, PiicrfError):
        return 1, str(error)
    if isinstance(error, ModuleNotFoundError):
        return 1, (
            f"this needs the training extra, and {error.name} is missing; "
            'install it from a clone with: pip install ".[train]"'
        )
    if is_full_disk(error):
        return 1, "there is no room left on the disk; free some and run this again, or for training give --resume"
    if isinstance(error, BrokenPipeError):
        return 141, ""
    if isinstance(error, OSError):
        if error.errno == errno.EBADF:
            return 1, "standard input or output is closed; connect it to a file, a pipe or a terminal"
        return 1, f"{error.filename}: {error.strerror}; check the path" if error.filename else str(error)
    return None


def _stand_in_for_closed_streams() -> None:
    """Python leaves None for them. Using input or output then fails with EBADF, and messages go nowhere."""
    for name, access, mode in (("stdin", os.O_WRONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


@contextmanager
def _threads_quiet_about_full_disk() -> Iterator[None]:
    """TensorBoard's writer thread would print a traceback, and it raises the same error in the main thread."""
    report = threading.excepthook
    threading.excepthook = lambda failure: None if is_full_disk(failure.exc_value) else report(failure)
    try:
        yield
    finally:
        threading.excepthook = report


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="piicrf", description="Train and run a detector of personal data.")
    parser.add_argument("--version", action="version", version=f"piicrf {piicrf.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"piicrf.commands.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
