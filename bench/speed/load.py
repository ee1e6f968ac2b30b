"""Measure a sidecar that this script starts on loopback. Linux only. Exits with 1 if a bound is broken.

python bench/speed/load.py reloads --bundle build/bundle   # many clients, with reloads in the middle
python bench/speed/load.py scaling --bundle build/bundle   # the cost of 1 MB against 100 KB
python bench/speed/load.py memory --bundle build/bundle    # what the worst texts add, in Go and in Python
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import islice
from pathlib import Path

from machine import Process, cpu_seconds, megabytes
from sidecar import Sidecar, serving

from piicrf.errors import PiicrfError
from piicrf.synth import generate

ROOT = Path(__file__).resolve().parents[2]
MAX_MEMORY_MB = 400
MAX_GROWTH_MB = 32  # between the first reload and the last
MAX_COST_RATIO = 12
DISTINCT_TEXTS = 200
MAX_ADDED_MB = {"Go": 100, "Python": 300}
# Each is repeated to the full size. They have the most tokens, the longest word, the most edits, syntax and spans.
WORST = {
    "punctuation": "!#$%&()*+,-./:;<=>?@[]^_`{|}~",
    "word": b64encode(random.Random(0).randbytes(3000), b"xy").decode(),
    "escapes": "%0A",
    "json": "1,",
    "spans": "a@b.co ",
}
_PYTHON = """
import sys, piicrf
detector = piicrf.Detector(sys.argv[1])
for line in sys.stdin:
    print(len(detector.detect(line[:-1], policy="personal")), flush=True)
"""

Answer = tuple[int, bytes]


def connect(sidecar: Sidecar) -> closing[HTTPConnection]:
    return closing(HTTPConnection(sidecar.address, timeout=900))


def detect(connection: HTTPConnection, text: str) -> Answer:
    try:
        connection.request("POST", "/v1/detect", json.dumps({"text": text}, ensure_ascii=False).encode())
        response = connection.getresponse()
        return response.status, response.read()
    except (OSError, HTTPException):
        connection.close()
        return 0, b""


def reloads(arguments: argparse.Namespace) -> bool:
    short = (example.text for example in generate() if len(example.text) <= arguments.max_length)
    texts = list(islice(short, DISTINCT_TEXTS))
    with serving(arguments.sidecar, arguments.bundle) as sidecar, ThreadPoolExecutor(arguments.clients) as pool:
        with connect(sidecar) as connection:
            alone = [detect(connection, text) for text in texts]
        outcomes: list[tuple[float, bool]] = []  # seconds, and whether the answer was right

        def client(first: int) -> None:
            with connect(sidecar) as connection:
                for number in range(first, arguments.requests, arguments.clients):
                    sent, at = time.perf_counter(), number % len(texts)
                    answer = detect(connection, texts[at])
                    outcomes.append((time.perf_counter() - sent, answer[0] == 200 and answer == alone[at]))

        started, cpu = time.perf_counter(), cpu_seconds(sidecar.process)
        clients = [pool.submit(client, first) for first in range(arguments.clients)]
        resident, under_load = [], 0
        for number in range(1, arguments.reloads + 1):
            while len(outcomes) < arguments.requests * number / (arguments.reloads + 1) and not clients[0].done():
                time.sleep(0.01)
            under_load += len(outcomes) < arguments.requests
            sidecar.reload()
            resident.append(megabytes(sidecar.process, "VmRSS"))
        for finished in clients:
            finished.result()
        seconds, cpu = time.perf_counter() - started, cpu_seconds(sidecar.process) - cpu
        peak = megabytes(sidecar.process, "VmHWM")

    wrong = arguments.requests - sum(right for _, right in outcomes)
    centiles = statistics.quantiles([1000 * waited for waited, _ in outcomes], n=100)
    length = statistics.mean(map(len, texts))
    print(f"{arguments.requests:,} requests from {arguments.clients} clients, of {length:.0f} characters on average")
    print(f"lost, refused or unlike the answer given alone: {wrong}; reloads under load: {under_load}")
    print(f"{arguments.requests / seconds:.0f} requests a second, {1000 * cpu / arguments.requests:.1f} ms of CPU each")
    print(f"latency: median {centiles[49]:.0f} ms, 99th percentile {centiles[98]:.0f} ms")
    print(f"resident MB after each reload: {', '.join(f'{each:.0f}' for each in resident)}; peak {peak:.0f}")
    flat = not resident or resident[-1] - resident[0] <= MAX_GROWTH_MB
    return not wrong and bool(under_load) == bool(arguments.reloads) and flat and peak < MAX_MEMORY_MB


def scaling(arguments: argparse.Namespace) -> bool:
    """The large text is the small one ten times over, so both have the same tokens and spans for each byte."""
    small, examples = "", generate()
    while len(small.encode()) < arguments.bytes // 10:
        small += next(examples).text + "\n"
    small = small.encode()[: arguments.bytes // 10].decode(errors="ignore")
    costs = []
    with serving(arguments.sidecar, arguments.bundle) as sidecar, connect(sidecar) as connection:
        for text, rounds in ((small, 3), (small * 10, 1)):
            started, cpu = time.perf_counter(), cpu_seconds(sidecar.process)
            if statuses := {detect(connection, text)[0] for _ in range(rounds)} - {200}:
                sys.exit(f"the sidecar answered {statuses}")
            costs.append((cpu_seconds(sidecar.process) - cpu) / rounds)
            seconds, peak = (time.perf_counter() - started) / rounds, megabytes(sidecar.process, "VmHWM")
            print(f"{len(text.encode()):,} bytes: {costs[-1]:.2f} s of CPU, {seconds:.2f} s in all, peak {peak:.0f} MB")
    print(f"ratio of CPU times: {costs[1] / costs[0]:.1f}")
    return costs[1] <= MAX_COST_RATIO * costs[0]


def memory(arguments: argparse.Namespace) -> bool:
    """Each text gets new processes. A body has --bytes with its JSON, and Python's text a character for each byte."""

    def in_go(text: str) -> tuple[int, float]:
        with (
            serving(arguments.sidecar, arguments.bundle, ["--policy", "personal"]) as sidecar,
            connect(sidecar) as link,
        ):

            def entities(text: str) -> int:
                status, body = detect(link, text)
                if status != 200:
                    raise PiicrfError(f"the sidecar answered {status}")
                return body.count(b'"label"')

            entities(text[:20])
            time.sleep(2)  # for the second copy of the model, which that request starts to load
            return _added(sidecar.process, entities, text)

    def in_python(text: str) -> tuple[int, float]:
        command, pipe = [sys.executable, "-c", _PYTHON, arguments.bundle], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:

            def entities(text: str) -> int:
                assert process.stdin and process.stdout
                process.stdin.write(text.encode() + b"\n")
                process.stdin.flush()
                return int(process.stdout.readline())

            return _added(process, entities, text)

    within = True
    for kind in arguments.texts:
        opening = '["a@b.co",' if kind == "json" else ""  # JSON is parsed only if something was found
        text = (opening + WORST[kind] * (arguments.bytes // len(WORST[kind])))[: arguments.bytes - 20] + "1]"
        for language in arguments.languages:
            count, added = (in_go if language == "Go" else in_python)(text)
            print(f"{language}, {len(text):,} characters of {kind}: {added:.0f} MB added, {count:,} spans", flush=True)
            within &= added <= MAX_ADDED_MB[language]
    return within


def _added(process: Process, entities: Callable[[str], int], text: str) -> tuple[int, float]:
    """The text's count of entities, and how far it lifts the peak above the memory after a short text."""
    entities(text[:1000])
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # forget the peak of loading
    before = megabytes(process, "VmRSS")
    return entities(text), megabytes(process, "VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    load = commands.add_parser("reloads", help="check every answer, and memory, while the bundle is reloaded")
    load.add_argument("--clients", type=int, default=64)
    load.add_argument("--requests", type=int, default=10_000)
    load.add_argument("--reloads", type=int, default=5)
    load.add_argument("--max-length", type=int, default=400, help="of a text, in characters")
    load.set_defaults(measure=reloads)
    sizes = commands.add_parser("scaling", help="compare the CPU time of a text with that of one a tenth its size")
    sizes.add_argument("--bytes", type=int, default=1_000_000)
    sizes.set_defaults(measure=scaling)
    worst = commands.add_parser("memory", help="measure the memory that the worst texts add, in Go and in Python")
    worst.add_argument("--bytes", type=int, default=1 << 20)
    worst.add_argument("--texts", nargs="+", choices=WORST, default=list(WORST))
    worst.add_argument("--languages", nargs="+", choices=MAX_ADDED_MB, default=list(MAX_ADDED_MB))
    worst.set_defaults(measure=memory)
    for command in (load, sizes, worst):
        command.add_argument("--bundle", default=ROOT / "build/bundle")
        command.add_argument("--sidecar", default=ROOT / "build/piicrf-sidecar")
    arguments = parser.parse_args()
    try:
        sys.exit(0 if arguments.measure(arguments) else 1)
    except PiicrfError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
