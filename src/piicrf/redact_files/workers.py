"""Detection on every core. Each text is read alone, so the results do not depend on which process reads it."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, islice
from pathlib import Path

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.policy.selection import Options
from piicrf.spans import Entity

Task = list[str]
Found = list[list[Entity]]

# Starting the processes takes about as long as reading so many tasks.
_FEWEST_TASKS = 4
# Records repeat system prompts, tools and signatures, which the model then reads once.
_WINDOWS_REMEMBERED = 512

_detector: Detector  # a worker's


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_detector(bundle: Path, options: Options, threads: int) -> Detector:
    detector = Detector(bundle, threads=threads, **options)
    detector.remember_windows(_WINDOWS_REMEMBERED)
    return detector


def detect_here(detector: Detector, tasks: Iterable[Task]) -> Iterator[Found]:
    return ([detector.detect(text) for text in task] for task in tasks)


def detect_in_workers(
    detector: Detector, open_worker: Callable[[], Detector], count: int, tasks: Iterable[Task]
) -> Iterator[Found]:
    """The same as `detect_here`. It reads only a few tasks ahead, so that memory stays flat."""
    tasks = iter(tasks)
    first = list(islice(tasks, _FEWEST_TASKS))
    if count == 1 or len(first) < _FEWEST_TASKS:
        yield from detect_here(detector, chain(first, tasks))
        return
    # A fork would copy ONNX Runtime without its threads.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start, (open_worker,))
    futures = (pool.submit(_detect, task) for task in chain(first, tasks))
    try:
        running = deque(islice(futures, 3 * count))
        while running:
            found = running.popleft().result()
            running.extend(islice(futures, 1))
            yield found
    except BrokenExecutor:
        raise PiicrfError("a worker's process ended; check the free memory, or give fewer --workers") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(open_worker: Callable[[], Detector]) -> None:
    global _detector
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _detector = open_worker()


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _detect(task: Task) -> Found:
    return next(detect_here(_detector, [task]))
