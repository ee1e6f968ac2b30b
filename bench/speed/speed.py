"""Measure piicrf and its baselines side by side, print Markdown tables, and write results.json.

make bench
make bench ARGS="--texts prompts.txt --only latency,throughput"
make bench ARGS="--only latency,long,again"    # only the comparisons that have targets

A missed target is a result, and not a failure. Leave the machine idle meanwhile.
"""

import argparse
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import capacity
import latency
import long_texts
from contestants import Roster
from machine import hardware
from plan import QUICK, Effort, Plan
from tables import Section
from texts import LONGEST, Ruler, choose

from piicrf.bundle.folder import read_bundle
from piicrf.errors import PiicrfError

BUILD = Path(__file__).resolve().parents[2] / "build"
SECTIONS: dict[str, Callable[[Plan], Section]] = {
    "latency": latency.measure,
    "long": long_texts.measure,
    "again": long_texts.read_again,
    "throughput": capacity.throughput,
    "start": capacity.start,
}
# These would take the contestants off their defaults, or off some of the cores.
_SETTINGS = ("PIICRF_", "GOMAXPROCS", "GOGC", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--texts", metavar="FILE", help='a text a line, JSON Lines with "text", or training data (default: generated)')
    add("--only", metavar="LIST", default=",".join(SECTIONS), help="some of %(default)s")
    add("--samples", metavar="N", type=int, help=f"texts to time (default: {Effort.samples:,})")
    add("--quick", action="store_true", help="a few samples of everything, to see that it runs")
    add("--bundle", metavar="DIR", type=Path, default=BUILD / "bundle")
    add("--small", metavar="DIR", help='a second bundle, or "" for none (default: build/small/bundle if it exists)')
    add("--checkpoint", metavar="DIR", type=Path, help="the one that --bundle came from (default: beside it)")
    add("--presidio-python", metavar="FILE", default=sys.executable, help="if Presidio has its own environment")
    add("--spacy-model", metavar="NAME", default="en_core_web_lg", help="for Presidio: a package or a folder")
    add("--privacy-filter", metavar="NAME", nargs="?", const="openai/privacy-filter", help="add it, on a small sample")
    add("--sidecar", metavar="FILE", type=Path, default=BUILD / "piicrf-sidecar")
    add("--out", metavar="DIR", type=Path, default=BUILD / "bench")
    return parser.parse_args()


def plan_of(arguments: argparse.Namespace, roster: Roster) -> Plan:
    if not arguments.sidecar.is_file():
        raise PiicrfError(f"{arguments.sidecar} does not exist; run `make sidecar`")
    bundles, small = {"default": arguments.bundle}, BUILD / "small/bundle"
    if arguments.small or (arguments.small is None and small.is_dir()):
        bundles["small"] = Path(arguments.small or small)
        read_bundle(bundles["small"])
    checkpoint = arguments.checkpoint or arguments.bundle.parent / "checkpoint"
    ruler, effort = Ruler(arguments.bundle), QUICK if arguments.quick else Effort()
    if arguments.samples is not None:
        if arguments.samples < 10:
            raise PiicrfError("--samples must be 10 or more")
        effort = replace(effort, samples=arguments.samples, rounds=max(2, arguments.samples // 50))
    prompts = choose(arguments.texts, ruler, effort.samples)
    others = (arguments.presidio_python, arguments.spacy_model, arguments.privacy_filter or "")
    return Plan(arguments.sidecar.resolve(), bundles, checkpoint, *others, prompts, ruler, effort, roster)


def versions(spacy_model: str) -> str:
    found = [f"Python {platform.python_version()}"]
    if shutil.which("go"):
        found.append(subprocess.run(["go", "env", "GOVERSION"], capture_output=True, text=True).stdout.strip())
    for name in ("piicrf", "onnxruntime", "torch", "transformers", "presidio-analyzer", "spacy", spacy_model):
        with suppress(PackageNotFoundError, ValueError):
            found.append(f"{name} {version(name)}")
    return ", ".join(found)


def run(arguments: argparse.Namespace) -> None:
    names = [name.strip() for name in arguments.only.split(",")]
    if not set(names) <= set(SECTIONS):
        raise PiicrfError(f"--only takes a comma-separated list of {', '.join(SECTIONS)}")
    with Roster() as roster:
        report(plan_of(arguments, roster), names, arguments)


def report(plan: Plan, names: list[str], arguments: argparse.Namespace) -> None:
    arguments.out.mkdir(parents=True, exist_ok=True)
    origin = f"the first of the given file, cut to {LONGEST:,} tokens" if arguments.texts else "generated prompts"
    setup = {
        "Hardware": hardware(),
        "Versions": versions(plan.spacy_model),
        "Texts": f"{origin}; {len(plan.texts):,} in all, {len(set(plan.texts)):,} distinct",
        "Run": "quick: too few samples to quote" if arguments.quick else "full",
    }
    print(*(f"- {name}: {value}" for name, value in setup.items()), "", sep="\n", flush=True)
    sections: dict[str, Section] = {}
    for name in filter(names.__contains__, SECTIONS):
        sections[name] = SECTIONS[name](plan)
        print(sections[name].markdown(), flush=True)
        results = {"setup": setup, **{name: asdict(section) for name, section in sections.items()}}
        (arguments.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")  # a later section may fail
    print(Section("Targets", "", [row for section in sections.values() for row in section.targets]).markdown(), end="")
    print(f"bench: the results are in {arguments.out}", file=sys.stderr)


def main() -> None:
    arguments = parse()
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # unwind, or suspended contestants would stay behind
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        run(arguments)
    except (PiicrfError, OSError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
