"""An agent session: generated prose, logs and JSON, and real source code from Python's and Go's own libraries."""

import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from texts import Ruler

_SERVICES = ("billing", "checkout", "search", "accounts", "mailer")
_NOT_LIBRARY = {"cmd", "vendor", "testdata", "internal", "runtime", "syscall"}
_LINES_READ = 80


def sessions(ruler: Ruler, tokens: int, count: int) -> list[str]:
    turns = _turns()
    return [ruler.filled(turns, tokens) for _ in range(count)]


def go_files() -> Iterator[str]:
    """Handwritten files of Go's standard library, in a fixed random order."""
    root = Path(subprocess.run(["go", "env", "GOROOT"], capture_output=True, text=True).stdout.strip()) / "src"
    paths = [path for path in sorted(root.rglob("*.go")) if _NOT_LIBRARY.isdisjoint(path.relative_to(root).parts)]
    for path in random.Random(0).sample(paths, len(paths)):
        if not path.name.endswith("_test.go") and "DO NOT EDIT" not in (text := path.read_text(encoding="utf-8")):
            yield text


def numbered(lines: list[str]) -> str:
    return "".join(f"{number:6}\t{line}\n" for number, line in enumerate(lines, 1))


def _turns() -> Iterator[str]:
    from piicrf.synth import generate

    def texts(source: str) -> Iterator[str]:
        return (example.text for example in generate(split="validation", languages=["en"], sources=[source]))

    dice, prose, code, records = random.Random(0), texts("passage"), texts("library_code"), texts("record")
    for file in go_files():
        service = dice.choice(_SERVICES)
        yield f"user: {next(prose)}\n\nassistant: {next(prose)}"
        yield _call("read_file", path=f"src/{service}/handlers.py") + "\n".join(next(code) for _ in range(10))
        yield _call("read_file", path=f"src/{service}/main.go") + "\n".join(file.splitlines()[:_LINES_READ])
        yield _call("run", command=f"kubectl logs deploy/{service} --tail 4") + _log(dice, service)
        rows = [{"id": _uuid(dice), "version": dice.randrange(1, 9), "body": next(records)} for _ in range(2)]
        yield _call("query", table=f"{service}_events") + json.dumps({"status": "ok", "rows": rows}, indent=2)
        yield f"assistant: {next(prose)}"


def _call(tool: str, **arguments: str) -> str:
    return f"assistant: {json.dumps({'tool': tool, 'arguments': arguments})}\n\ntool: "


def _log(dice: random.Random, service: str) -> str:
    minute = f"2025-03-{dice.randrange(10, 29)}T{dice.randrange(10, 24)}:{dice.randrange(10, 60)}"
    return "\n".join(
        f"{minute}:{second}Z {dice.choice(('INFO', 'INFO', 'WARN', 'ERROR'))} {service} "
        f"GET /v2/orders/{dice.randrange(10**6)} status={dice.choice((200, 200, 404, 502))} "
        f"took={dice.randrange(900)}ms client=10.4.{dice.randrange(256)}.{dice.randrange(256)} "
        f"trace={dice.getrandbits(64):016x}"
        for second in sorted(dice.sample(range(10, 60), 4))
    )


def _uuid(dice: random.Random) -> str:
    return str(UUID(int=dice.getrandbits(128), version=4))
