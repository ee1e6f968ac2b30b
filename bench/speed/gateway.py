"""Measure the gateway in front of a mock provider on loopback, and print Markdown tables.

    python bench/speed/gateway.py --bundle build/bundle

One thread plays both the clients and the provider, so nothing else competes with the gateway. It needs Linux.
"""

import argparse
import json
import re
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, parse_headers
from pathlib import Path
from statistics import median, quantiles
from tempfile import NamedTemporaryFile

from machine import hardware, megabytes
from sidecar import Sidecar
from tables import Row, table, target
from texts import Ruler, choose

from piicrf.errors import PiicrfError

BUILD = Path(__file__).resolve().parents[2] / "build"
STREAMS = 64


class Exchange:
    """One request, seen from both ends. It is made once the provider has the request."""

    def __init__(self, address: str, provider: socket.socket, messages: list[str], key: str = "bench") -> None:
        roles = ("user", "assistant")
        turns = [{"role": roles[index % 2], "content": text} for index, text in enumerate(messages)]
        body = json.dumps({"model": "m", "stream": True, "messages": turns}).encode()
        self._client = HTTPConnection(address)
        self._client.connect()
        started = time.perf_counter()
        self._client.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {key}"})
        if provider not in select.select([provider, self._client.sock], [], [])[0]:
            raise PiicrfError(f"the gateway answered {self._client.getresponse().status}, so the run is void")
        self._provider = provider.accept()[0]
        self._provider.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._provider.makefile("rb") as request:
            request.readline()
            received = request.read(int(parse_headers(request)["Content-Length"]))
        self.seconds = time.perf_counter() - started
        self.masked: str = json.loads(received)["messages"][-1]["content"]
        self._provider.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        self._answer = self._client.getresponse()

    def relay(self, piece: str) -> tuple[str, float]:
        """What the client reads when the provider sends a piece, and how many seconds later."""
        event = b"data: %s\n\n" % json.dumps({"choices": [{"index": 0, "delta": {"content": piece}}]}).encode()
        started = time.perf_counter()
        self._provider.sendall(event)
        line, _ = self._answer.readline(), self._answer.readline()
        seconds = time.perf_counter() - started
        return json.loads(line[5:])["choices"][0]["delta"]["content"], seconds

    def finish(self) -> None:
        self._provider.close()
        self._answer.read()
        self.close()

    def close(self) -> None:
        """Before `finish`, this is a client that leaves."""
        self._answer.close()
        self._client.close()
        self._provider.close()


@contextmanager
def running(program: Path, bundle: Path, upstream: str) -> Iterator[Sidecar]:
    command = [str(program), "gateway", "--bundle", str(bundle), "--upstream", upstream, "--listen", "127.0.0.1:0"]
    with (
        NamedTemporaryFile() as written,
        Path(written.name).open("rb") as log,
        subprocess.Popen(command, stderr=written) as process,
    ):
        try:
            yield Sidecar(process, log)
        finally:
            process.kill()


def turns(gateway: Sidecar, provider: socket.socket, history: list[str], prompts: list[str]) -> tuple[float, float]:
    """The milliseconds until the provider has a first request, and each later one. A new key starts a cold cache."""
    first, later = [], []
    for key in "abc":
        for count in range(len(prompts) + 1):
            exchange = Exchange(gateway.address, provider, history + prompts[:count], key)
            (later if count else first).append(exchange.seconds * 1e3)
            exchange.finish()
    return median(first), median(later)


def question(number: int) -> str:
    return f"Please write to marta.okonkwo{number}@gmail.com about the lease."


def pieces(text: str) -> list[str]:
    return re.findall(".{1,4}", text)


def event_milliseconds(address: str, provider: socket.socket, events: int) -> list[float]:
    """Each event is read before the next is sent, so a gateway that held one back would never finish."""
    exchange = Exchange(address, provider, [question(0)])
    answer = pieces(exchange.masked)
    times = [exchange.relay(answer[index % len(answer)])[1] * 1e3 for index in range(events)]
    exchange.finish()
    return times


def wave(gateway: Sidecar, provider: socket.socket, first: int, reload: bool) -> int:
    """Open all the streams, and answer them in turns. A quarter of the clients leave. Returns the wrong answers."""
    numbers = range(first, first + STREAMS)
    exchanges = {number: Exchange(gateway.address, provider, [question(number)]) for number in numbers}
    if any("okonkwo" in exchange.masked for exchange in exchanges.values()):
        raise PiicrfError("an address was not masked, so the run is void")
    got = dict.fromkeys(numbers, "")
    for step in range(max(len(pieces(exchange.masked)) for exchange in exchanges.values())):
        if step == 5:
            for number in numbers[::4]:
                exchanges.pop(number).close()
            if reload:
                gateway.reload()
        for number, exchange in exchanges.items():
            got[number] += exchange.relay(exchange.masked[4 * step : 4 * step + 4])[0]
    for exchange in exchanges.values():
        exchange.finish()
    return sum(got[number] != question(number) for number in exchanges)


def measure(program: Path, bundle: Path, quick: bool) -> list[Row]:
    tokens, events, waves = (1000, 50, 2) if quick else (20_000, 5000, 40)
    ruler = Ruler(bundle)
    texts = [text for pair in zip(*choose(None, ruler, tokens // 15).values(), strict=True) for text in pair]
    history, prompts = ruler.pieces(texts[10:], 500, tokens // 500), texts[:10]
    with closing(socket.create_server(("127.0.0.1", 0))) as provider:
        direct = f"127.0.0.1:{provider.getsockname()[1]}"
        with running(program, bundle, f"http://{direct}") as gateway:
            first, later = turns(gateway, provider, history, prompts)
            through, alone = (event_milliseconds(address, provider, events) for address in (gateway.address, direct))
            wrong, memory = 0, []
            for index in range(waves):
                wrong += wave(gateway, provider, index * STREAMS, reload=index % 5 == 0)
                memory.append(megabytes(gateway.process, "VmRSS"))
    quarter = max(waves // 4, 1)
    early, late = max(memory[-3 * quarter : -quarter]), max(memory[-quarter:])
    return [
        {"What": f"first request of {tokens:,} tokens, ms", "Measured": first},
        {"What": "a new short turn on it, ms", "Measured": later},
        target("times faster", first / later, "at least", 100),
        target("delay added to an event, median ms", median(through) - median(alone), "under", 1),
        target("the same, 99th percentile", quantiles(through, n=100)[-1] - quantiles(alone, n=100)[-1], "under", 1),
        target(f"wrong answers in {waves} waves of {STREAMS} streams", wrong, "at most", 0),
        {"What": "most resident MB in the middle half of the waves", "Measured": early},
        target("the same in the last quarter, as a multiple", late / early, "at most", 1.1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bundle", metavar="DIR", type=Path, default=BUILD / "bundle")
    parser.add_argument("--sidecar", metavar="FILE", type=Path, default=BUILD / "piicrf-sidecar")
    parser.add_argument("--quick", action="store_true", help="a few samples of everything, to see that it runs")
    args = parser.parse_args()
    socket.setdefaulttimeout(60)
    try:
        print(hardware(), table(measure(args.sidecar, args.bundle, args.quick)), sep="\n\n")
    except (PiicrfError, OSError) as error:
        sys.exit(f"gateway.py: {error}")


if __name__ == "__main__":
    main()
