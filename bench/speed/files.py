"""Time `piicrf redact` on chats, beside Presidio's analyzer and anonymizer on the same cores, and measure its memory.

python bench/speed/files.py --presidio-python VENV/bin/python
python bench/speed/files.py --megabytes 2 --presidio-megabytes 0.2    # a shorter run

That Python needs presidio-analyzer, presidio-anonymizer and spaCy's en_core_web_lg. It runs on Linux only.
Leave the machine idle meanwhile.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from machine import cores, hardware, pinned
from tables import Section, target

from piicrf.synth import generate

TIMES_PRESIDIO, MEMORY_GROWTH = 5, 1.2
MESSAGES = 6  # of a chat


class Run(NamedTuple):
    megabytes: float
    seconds: float
    peak: float  # the most that its processes held together, in MB, with shared pages counted once

    @property
    def speed(self) -> float:
        return self.megabytes / self.seconds


def write_chats(path: Path, megabytes: float) -> Path:
    """A shorter file is the start of a longer one."""
    texts = (example.text for example in generate(split="validation"))
    with path.open("wb") as stream:
        while stream.tell() < megabytes * 1e6:
            turns = zip(cycle(("user", "assistant")), islice(texts, MESSAGES))
            chat = {"messages": [{"role": role, "content": text} for role, text in turns]}
            stream.write(json.dumps(chat, ensure_ascii=False).encode() + b"\n")
    return path


def measured(command: list[str | Path], chats: Path) -> Run:
    started, peak = time.perf_counter(), 0
    with pinned(cores()), psutil.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # among them, that it has not ended yet
                processes = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_full_info().pss for each in processes))
                process.wait(0.5)
        # Presidio's script prints its own time, which leaves out loading its model.
        seconds = float(process.stdout.read() or time.perf_counter() - started)
    if process.returncode:
        sys.exit(f"bench: {command[0]} failed")
    return Run(chats.stat().st_size / 1e6, seconds, peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--bundle", metavar="DIR", type=Path, default=Path("build/bundle"))
    add("--megabytes", metavar="N", type=float, default=10, help="of chats; memory is compared with a tenth (10)")
    add("--presidio-megabytes", metavar="N", type=float, help="give Presidio only the first so many (all)")
    add("--presidio-python", metavar="FILE", default=sys.executable, help="a Python that has Presidio (this one)")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, runs = Path(name), {}
        out = folder / "out.jsonl"
        for size in (arguments.megabytes / 10, arguments.megabytes):
            chats = write_chats(folder / "chats.jsonl", size)
            command = [Path(sys.executable).with_name("piicrf"), "redact", "--bundle", arguments.bundle, chats]
            runs[f"piicrf redact, {size:g} MB"] = measured([*command, "--out", out], chats)
        small, large = runs.values()
        if arguments.presidio_megabytes:
            write_chats(chats, arguments.presidio_megabytes)
        script = Path(__file__).with_name("files_presidio.py")
        runs["Presidio"] = rival = measured([arguments.presidio_python, script, chats, out, str(len(cores()))], chats)
    rows = [
        {
            "Program": name,
            "MB": run.megabytes,
            "Seconds": run.seconds,
            "kB a second": run.speed * 1e3,
            "Peak MB": run.peak,
        }
        for name, run in runs.items()
    ]
    note = f"Generated chats of {MESSAGES} messages. Only piicrf's time includes its start. {hardware()}."
    targets = [
        target("times as fast as Presidio", large.speed / rival.speed, "at least", TIMES_PRESIDIO),
        target("peak memory, against a tenth of the chats", large.peak / small.peak, "at most", MEMORY_GROWTH),
    ]
    print(Section("Redacting chats", note, rows).markdown(), Section("Targets", "", targets).markdown(), sep="\n")


if __name__ == "__main__":
    main()
