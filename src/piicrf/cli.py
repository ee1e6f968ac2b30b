"""The `piicrf` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from piicrf.errors import PiicrfError

_COMMANDS = ("generate", "check", "train", "quantize", "evaluate", "detect", "redact", "normalize")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except PiicrfError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = (
            f"this needs the training extra, and {error.name} is missing; "
            'install it from a clone with: pip install ".[train]"'
        )
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 141
    except OSError as error:
        message = f"{error.filename}: {error.strerror}; check the path" if error.filename else str(error)
    except KeyboardInterrupt:
        return 130
    print(f"piicrf {args.command}: {message}", file=sys.stderr)
    return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="piicrf", description="Train and run a detector of personal data.")
    parser.add_argument("--version", action="version", version=f"piicrf {version('piicrf')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"piicrf.commands.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
