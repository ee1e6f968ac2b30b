"""Measure a sidecar that this script starts on loopback. Linux only. Exits with 1 if a bound is broken.

python bench/load.py reloads --bundle build/bundle   # many clients, with reloads in the middle
python bench/load.py scaling --bundle build/bundle   # the cost of 1 MB against 100 KB
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from piicrf.synth import generate

ROOT = Path(__file__).resolve().parent.parent
MAX_MEMORY_MB = 400
MAX_GROWTH_MB = 32  # between the first reload and the last
MAX_COST_RATIO = 12
DISTINCT_TEXTS = 200

Answer = tuple[int, bytes]


class Sidecar:
    def __init__(self, process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        self.process = process
        self._messages: SimpleQueue[dict[str, str]] = SimpleQueue()
        threading.Thread(target=self._follow, args=(log,), daemon=True).start()
        self.address = self._expect("serving")["address"]

    def _follow(self, log: IO[bytes]) -> None:
        for line in log:
            if not line.startswith(b"{"):  # a failure to start, or a race report
                sys.stderr.buffer.write(line)
            elif (entry := json.loads(line))["msg"] != "request":
                self._messages.put(entry)
        self._messages.put({"msg": "the sidecar has ended"})

    def _expect(self, message: str) -> dict[str, str]:
        if (entry := self._messages.get())["msg"] != message:
            sys.exit(f"expected {message!r}, and got {entry}")
        return entry

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(self.address, timeout=900))

    def reload(self) -> None:
        self.process.send_signal(signal.SIGHUP)
        self._expect("reloaded")

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(arguments: argparse.Namespace) -> Iterator[Sidecar]:
    command = [arguments.sidecar, "serve", "--bundle", arguments.bundle, "--listen", "127.0.0.1:0"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE)
    assert process.stderr
    try:
        yield Sidecar(process, process.stderr)
    finally:
        process.terminate()
        process.wait()
    if process.returncode:  # also how a build with -race reports one
        sys.exit(f"the sidecar ended with status {process.returncode}")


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
    with serving(arguments) as sidecar, ThreadPoolExecutor(arguments.clients) as pool:
        with sidecar.connect() as connection:
            alone = [detect(connection, text) for text in texts]
        outcomes: list[tuple[float, bool]] = []  # seconds, and whether the answer was right

        def client(first: int) -> None:
            with sidecar.connect() as connection:
                for number in range(first, arguments.requests, arguments.clients):
                    sent, at = time.perf_counter(), number % len(texts)
                    answer = detect(connection, texts[at])
                    outcomes.append((time.perf_counter() - sent, answer[0] == 200 and answer == alone[at]))

        started, cpu = time.perf_counter(), sidecar.cpu_seconds()
        clients = [pool.submit(client, first) for first in range(arguments.clients)]
        resident, under_load = [], 0
        for number in range(1, arguments.reloads + 1):
            while len(outcomes) < arguments.requests * number / (arguments.reloads + 1) and not clients[0].done():
                time.sleep(0.01)
            under_load += len(outcomes) < arguments.requests
            sidecar.reload()
            resident.append(sidecar.megabytes("VmRSS"))
        for finished in clients:
            finished.result()
        seconds, cpu, peak = time.perf_counter() - started, sidecar.cpu_seconds() - cpu, sidecar.megabytes("VmHWM")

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
    with serving(arguments) as sidecar, sidecar.connect() as connection:
        for text, rounds in ((small, 3), (small * 10, 1)):
            started, cpu = time.perf_counter(), sidecar.cpu_seconds()
            if statuses := {detect(connection, text)[0] for _ in range(rounds)} - {200}:
                sys.exit(f"the sidecar answered {statuses}")
            costs.append((sidecar.cpu_seconds() - cpu) / rounds)
            print(
                f"{len(text.encode()):,} bytes: {costs[-1]:.2f} s of CPU, "
                f"{(time.perf_counter() - started) / rounds:.2f} s in all, peak {sidecar.megabytes('VmHWM'):.0f} MB"
            )
    print(f"ratio of CPU times: {costs[1] / costs[0]:.1f}")
    return costs[1] <= MAX_COST_RATIO * costs[0]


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
    for command in (load, sizes):
        command.add_argument("--bundle", default=ROOT / "build/bundle")
        command.add_argument("--sidecar", default=ROOT / "build/piicrf-sidecar")
    arguments = parser.parse_args()
    sys.exit(0 if arguments.measure(arguments) else 1)


if __name__ == "__main__":
    main()
