"""What sizes a deployment: the sidecar's throughput on one core and on two, and its time to start."""

import selectors
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import cycle
from statistics import median

import numpy as np
from machine import LINUX, awake, cores, megabytes, pinned
from plan import Plan
from sidecar import Client, Sidecar, await_ready, detection, serving
from tables import Section, target

CLIENTS = 16
_MOST_TOKENS = 250  # so that a round holds many requests


@dataclass
class _Tally:
    waits: list[float] = field(default_factory=list)
    tokens: int = 0
    seconds: float = 0.0
    client_seconds: float = 0.0  # of CPU


def throughput(plan: Plan) -> Section:
    effort, section = plan.effort, Section("Throughput", "")
    if not LINUX:
        return Section(section.title, "Skipped: pinning to cores needs Linux.")
    cpus = {count: cores()[:count] for count in (1, 2) if count <= len(cores())}
    texts = [plan.ruler.cut(text, _MOST_TOKENS) for text in plan.texts]
    requests = [(detection(text), plan.ruler.count(text)) for text in texts]
    for name, bundle in plan.bundles.items():
        with ExitStack() as stack:
            sidecars, tallies = {}, {count: _Tally() for count in cpus}
            sources = {count: cycle(requests) for count in cpus}
            for count in cpus:
                with pinned(cpus[count]):
                    sidecars[count] = stack.enter_context(serving(plan.sidecar, bundle))
                    with awake(sidecars[count].process):
                        _load(sidecars[count], cycle(requests), effort.warm_up_seconds, _Tally())
            for number in range(effort.load_rounds):
                for count in sorted(cpus, reverse=number % 2 == 1):
                    with pinned(cpus[count]), awake(sidecars[count].process):
                        _load(sidecars[count], sources[count], effort.load_seconds, tallies[count])
            section.rows += [
                {
                    "Bundle": name,
                    "Cores": count,
                    "Requests": len(tally.waits),
                    "Requests a second": len(tally.waits) / tally.seconds,
                    "Tokens a second": tally.tokens / tally.seconds,
                    "p50 ms": 1000 * median(tally.waits),
                    "p99 ms": 1000 * float(np.percentile(tally.waits, 99, method="inverted_cdf")),
                    "Peak MB": megabytes(sidecars[count].process, "VmHWM"),
                    "Clients' % of the CPU": 100 * tally.client_seconds / tally.seconds / count,
                }
                for count, tally in tallies.items()
            ]
        rates = {count: tally.tokens / tally.seconds for count, tally in tallies.items()}
        gain = rates[2] / rates[1] if 2 in rates else None
        section.targets.append(target(f"{name} bundle: throughput on 2 cores against 1", gain, "at least", 1.8))
    section.note = (
        f"{CLIENTS} clients, each of which sends its next text (cut to {_MOST_TOKENS} tokens) as soon as it has an "
        f"answer, in {effort.load_rounds} interleaved rounds of {effort.load_seconds} s. The clients run on the "
        "sidecar's own cores, so that neither case has a spare core to itself."
    ) + ("" if 2 in cpus else " Two cores are skipped: only one is available.")
    return section


def _load(sidecar: Sidecar, requests: Iterator[tuple[bytes, int]], seconds: float, tally: _Tally) -> None:
    """All clients are one thread. The clock stops when the last answer is in."""
    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        clients = [stack.enter_context(closing(Client(sidecar))) for _ in range(CLIENTS)]
        sent: dict[Client, float] = {}

        def send(client: Client) -> None:
            request, tokens = next(requests)
            tally.tokens += tokens
            sent[client] = time.perf_counter()
            client.send(request)

        started, cpu = time.perf_counter(), time.thread_time()
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, client)
            send(client)
        while sent:
            for key, _ in selector.select():
                key.data.receive()
                now = time.perf_counter()
                tally.waits.append(now - sent.pop(key.data))
                if now - started < seconds:
                    send(key.data)
        tally.seconds += time.perf_counter() - started
        tally.client_seconds += time.thread_time() - cpu


def start(plan: Plan) -> Section:
    section = Section("Start", "From starting the process to a 200 from `/readyz`, with the files in the page cache.")
    for name, bundle in plan.bundles.items():
        seconds = []
        for _ in range(plan.effort.starts):
            started = time.perf_counter()
            with serving(plan.sidecar, bundle) as sidecar:
                await_ready(sidecar)
                seconds.append(time.perf_counter() - started)
        middle = median(seconds)
        section.rows.append({"Bundle": name, "Starts": len(seconds), "Median s": middle, "Slowest s": max(seconds)})
        section.targets.append(target(f"{name} bundle: seconds from start to ready", middle, "under", 1))
    return section
