"""Processes that take turns at the same texts, so that a machine's drift hits them all alike."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from select import select

import baselines
from machine import Process, awake
from sidecar import Client, Sidecar, detection, serving

from piicrf.errors import PiicrfError

WARM_UP = "Hi, I am Maria Keller of Denver. Call 415-555-0132 by 3 May, or write to maria.keller@example.com."
SLICE_SECONDS = 0.1


class Worker:
    """A baseline, which times itself."""

    def __init__(self, name: str, process: Process, connection: Connection) -> None:
        self._name, self.process, self._connection = name, process, connection

    def time(self, texts: Sequence[str]) -> list[float]:
        self._ask(texts)
        return self._ask("go")

    def prepare(self, text: str) -> Callable[[], None]:
        """The result starts the work. `finish` collects it, once `fileno` is readable."""
        self._ask([text])
        return partial(self._connection.send, "go")

    def fileno(self) -> int:
        return self._connection.fileno()

    def finish(self) -> list[float]:
        try:
            answer: list[float] | str = self._connection.recv()
        except (EOFError, ConnectionError):
            answer = "its process ended; check the free memory"
        if isinstance(answer, str):
            raise PiicrfError(f"the baseline {self._name} failed ({answer})")
        return answer

    def _ask(self, message: object) -> list[float]:
        with suppress(ConnectionError):  # the answer says why
            self._connection.send(message)
        return self.finish()


class Served:
    """The sidecar, timed from the first byte sent to the last byte received."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar, self.process = sidecar, sidecar.process

    def time(self, texts: Sequence[str]) -> list[float]:
        seconds = []
        with closing(Client(self._sidecar)) as client:  # one a turn: the sidecar closes an idle connection
            for request in [detection(text) for text in texts]:
                started = time.perf_counter()
                client.send(request)
                client.receive()
                seconds.append(time.perf_counter() - started)
        return seconds

    def prepare(self, text: str) -> Callable[[], None]:
        self._client = Client(self._sidecar)
        return partial(self._client.send, detection(text))

    def fileno(self) -> int:
        return self._client.socket.fileno()

    def finish(self) -> None:
        with closing(self._client):
            self._client.receive()


Contestant = Worker | Served


@contextmanager
def worker(baseline: Callable[..., baselines.Baseline], *arguments: object, python: str = "") -> Iterator[Worker]:
    ours, theirs = Pipe()
    command = [python or sys.executable, baselines.__file__, str(theirs.fileno())]
    silent = subprocess.DEVNULL  # a library's warning may quote the text
    with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()], stdout=silent, stderr=silent) as process:
        try:
            theirs.close()
            ours.send(partial(baseline, *arguments))
            yield Worker(baseline.__name__, process, ours)
        finally:
            process.kill()


@contextmanager
def served(program: Path, bundle: Path, flags: Sequence[str] = ()) -> Iterator[Served]:
    with serving(program, bundle, ["--policy", "personal", *flags]) as sidecar:  # the policy with the most work
        yield Served(sidecar)


class Roster(ExitStack):
    """Contestants that last for a whole run, since some take longer to start than to measure."""

    def __init__(self) -> None:
        super().__init__()
        self._started: dict[tuple[object, ...], Contestant] = {}

    def worker(self, baseline: Callable[..., baselines.Baseline], *arguments: object, python: str = "") -> Contestant:
        return self._once(partial(worker, python=python), baseline, *arguments)

    def served(self, program: Path, bundle: Path) -> Contestant:
        return self._once(served, program, bundle)

    def _once(self, start: Callable[..., AbstractContextManager[Contestant]], *arguments: object) -> Contestant:
        if arguments not in self._started:
            self._started[arguments] = self.enter_context(start(*arguments))
        return self._started[arguments]


def warm_up(contestants: Mapping[str, Contestant], texts: Sequence[str], seconds: float) -> None:
    """Leaves them all suspended."""
    for contestant in contestants.values():
        with awake(contestant.process):
            contestant.time([WARM_UP])
            spent = 0.0
            for text in texts:
                if (spent := spent + contestant.time([text])[0]) > seconds:
                    break


def in_rounds(
    contestants: Mapping[str, Contestant], texts: Mapping[str, Sequence[str]], rounds: int
) -> dict[str, list[float]]:
    """The seconds for each of a contestant's texts, in their order. An untimed call begins each turn."""
    seconds = {name: [0.0] * len(texts[name]) for name in contestants}
    order = random.Random(0)
    for number in range(rounds):
        for name in order.sample(list(contestants), len(contestants)):
            if turn := texts[name][number::rounds]:
                with awake(contestants[name].process):
                    seconds[name][number::rounds] = contestants[name].time([WARM_UP, *turn])[1:]
    return seconds


def in_slices(contestants: Mapping[str, Contestant], text: str) -> dict[str, float]:
    """The same for a text so long that the machine would drift. A clock runs only in its owner's slices."""
    starts, seconds = {}, dict.fromkeys(contestants, 0.0)
    for name, contestant in contestants.items():
        with awake(contestant.process):
            starts[name] = contestant.prepare(text)
    running = dict(contestants)
    while running:
        for name, contestant in list(running.items()):
            started = time.perf_counter()
            with awake(contestant.process):
                if name in starts:
                    starts.pop(name)()
                if select([contestant], [], [], SLICE_SECONDS)[0]:
                    running.pop(name).finish()
            seconds[name] += time.perf_counter() - started
    return seconds
