"""What the benchmarks ask of the operating system. Affinity and /proc are Linux's."""

import os
import platform
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

LINUX = hasattr(os, "sched_setaffinity")

Process = subprocess.Popen[bytes]


def cores() -> list[int]:
    """One usable CPU of each physical core."""
    if not LINUX:
        return list(range(os.cpu_count() or 1))
    first: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(first.values())


@contextmanager
def pinned(cpus: Sequence[int] | None) -> Iterator[None]:
    """Confine this thread, and for good the processes that it starts meanwhile."""
    if not LINUX or cpus is None:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def awake(process: Process) -> Iterator[None]:
    """Let a process run, then suspend it, so that its idle threads cannot spin during another's turn."""
    process.send_signal(signal.SIGCONT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGSTOP)


def megabytes(process: Process, field: str) -> float:
    """VmRSS is the resident memory now, and VmHWM its peak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text() if LINUX else ""
    name = next(iter(re.findall(r"model name\s*: (.+)", info)), platform.processor() or platform.machine())
    features = [flag.upper() for flag in ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "amx_int8") if flag in info]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    system = f"{platform.system()} {platform.machine()}"
    return ", ".join([name, *features, f"cores in use: {len(cores())}", f"{memory:.0f} GiB", system])
