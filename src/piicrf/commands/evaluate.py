"""Measure a bundle or a checkpoint on labelled files: a table, JSON and an HTML report."""

import argparse
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from piicrf.commands import _texts
from piicrf.errors import PiicrfError, say
from piicrf.files import replacing_file

BELOW_FLOOR = 3  # an exit status of its own, so that CI can tell a weak model from a broken job
_FLOORS = {"f1": "--min-f1", "leak_rate": "--max-leak-rate", "false_alarm_rate": "--max-false-alarm-rate"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a labelled file, a folder or hf:NAME, with options such as FILE,map=conll,unmarked=EMAIL+URL",
    )
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--bundle", type=Path, metavar="DIR", help=_texts.BUNDLE_HELP)
    model.add_argument("--checkpoint", type=Path, metavar="DIR", help="the checkpoint to measure")
    parser.add_argument("--compare", type=Path, metavar="DIR", help="a baseline: a bundle as above, or a checkpoint")
    _texts.add_options(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("build/report"),
        metavar="DIR",
        help="where report.json and report.html go (default: %(default)s)",
    )
    parser.add_argument(
        "--show-mistakes", action="store_true", help="quote mistakes in both files, which only you can then read"
    )
    parser.add_argument("--skip-bad", action="store_true", help="count bad rows and go on, instead of failing")
    floors = parser.add_argument_group("floors", f"Exit with status {BELOW_FLOOR} if one is missed. X is from 0 to 1.")
    for figure, flag in _FLOORS.items():
        floors.add_argument(
            flag, dest=figure, action="append", default=[], metavar="[TYPE=]X", help="overall or for a type; may repeat"
        )
    floors.add_argument(
        "--fail-if-worse", action="store_true", help="no overall figure may be clearly worse than the baseline's"
    )


def run(args: argparse.Namespace) -> int:
    from piicrf.evaluation.report import models, table
    from piicrf.evaluation.report.floors import Floor, check_not_worse
    from piicrf.evaluation.report.sources import Sources
    from piicrf.evaluation.report.summary import evaluate
    from piicrf.policy.selection import Selection

    floors = [Floor.parse(figure, spec) for figure in _FLOORS for spec in getattr(args, figure)]
    if args.fail_if_worse and not args.compare:
        raise PiicrfError("--fail-if-worse needs a baseline; name it with --compare")
    selection = Selection(**_texts.options_of(args))
    sources = Sources(args.files, args.skip_bad)
    json_path, html_path = args.out / "report.json", args.out / "report.html"
    _check_outputs(args.out, [json_path, html_path], [Path(source.path) for source in sources.sources.values()])
    model = models.open_bundle(args.bundle) if args.bundle else models.open_checkpoint(args.checkpoint)
    baseline = models.open_either(args.compare) if args.compare else None

    report = evaluate(model, sources, selection, baseline, args.show_mistakes)
    report["data"]["skipped_rows"] = sources.skipped_rows
    report["floors"] = [floor.check(report["model"]) for floor in floors]
    if args.fail_if_worse:
        report["floors"] += check_not_worse(report["comparison"])

    print(table.render(report))
    _write(report, json_path, html_path, private=args.show_mistakes)
    return 0 if all(floor["passed"] for floor in report["floors"]) else BELOW_FLOOR


def _write(report: dict[str, Any], json_path: Path, html_path: Path, *, private: bool) -> None:
    has_page = all(map(find_spec, ("jinja2", "matplotlib")))
    with replacing_file(json_path, private=private) as json_file:
        print(json.dumps(report, indent=1, allow_nan=False), file=json_file, flush=True)
        if has_page:
            from piicrf.evaluation.report import page

            with replacing_file(html_path, private=private) as html_file:
                html_file.write(page.render(report))
        else:
            html_path.unlink(missing_ok=True)  # or it would pass for this run's
    say(f"Wrote {json_path}" + (f" and {html_path}" if has_page else '; for report.html too: pip install ".[report]"'))


def _check_outputs(folder: Path, outputs: list[Path], inputs: list[Path]) -> None:
    """Refuse before the run what would fail after it, or destroy its data."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise PiicrfError(f"--out {folder} cannot be a folder, since a file is in the way; choose another")
    read = {path.resolve() for path in inputs}
    if any(not read.isdisjoint([output.resolve(), *output.resolve().parents]) for output in outputs):
        raise PiicrfError(f"--out {folder} would put the report in the data that it measures; choose another")
