"""Write Label Studio tasks with predictions for unlabelled texts, and count what gets masked."""

import argparse
from pathlib import Path

from piicrf.bundle.hub import bundle_folder
from piicrf.commands import _texts
from piicrf.errors import PiicrfError, say
from piicrf.files import locked, replacing_file, require_apart
from piicrf.policy.policy import BROAD, PERSONAL, is_personal
from piicrf.policy.selection import Selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a text, JSON Lines, CSV, or a folder")
    parser.add_argument("--bundle", type=Path, default=Path("build/bundle"), metavar="DIR", help=_texts.BUNDLE_HELP)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="the tasks; their configuration is written beside them"
    )
    parser.add_argument("--count", type=int, metavar="N", help="only the N texts most worth a review (default: all)")
    parser.add_argument("--teacher", metavar="MODEL", help="a Hugging Face token classifier, as a second opinion")
    parser.add_argument("--column", metavar="NAME", help="the column or field that holds the text (default: text)")
    parser.add_argument("--id-column", metavar="NAME", help="the one that identifies a row (default: id)")
    parser.add_argument(
        "--allow-list", type=Path, metavar="FILE", help="write the most frequent masked values, as a draft policy"
    )
    _texts.add_options(parser)


def run(args: argparse.Namespace) -> int:
    from piicrf.labelling import summary, tasks, texts
    from piicrf.labelling.journal import Journal
    from piicrf.labelling.labeller import Labeller

    if args.count is not None and args.count < 1:
        raise PiicrfError("--count must be 1 or more; leave it out to get every text")
    if args.out.is_dir():
        raise PiicrfError(f"{args.out} is a folder; give --out the name of a file, such as tasks.json")
    selection = Selection(**_texts.options_of(args))
    files = texts.files_of(args.files)
    configuration, progress = args.out.with_suffix(".config.xml"), args.out.with_name(f".{args.out.name}.progress")
    args.bundle = bundle_folder(args.bundle)
    _check_outputs(args, files, [args.out, configuration, *filter(None, [args.allow_list])])
    with locked(args.out):
        rows = texts.read_rows(files, args.column, args.id_column)
        journal = Journal(progress)
        labeller = Labeller(args.bundle, selection, journal, args.teacher)
        findings = labeller.findings(rows)
        with replacing_file(args.out, private=True) as stream:
            written = tasks.write_tasks(stream, labeller.tasks(rows, findings, args.count))
        with replacing_file(configuration) as stream:
            stream.write(tasks.configuration(labeller.types))
        if args.allow_list:
            base = PERSONAL if is_personal(selection.policy) else BROAD
            with replacing_file(args.allow_list, private=True) as stream:
                stream.write(summary.draft_allow_list([row.text for row in rows], findings, base))
        journal.remove()
    print(summary.counts_by_type(findings))
    say(f"wrote {args.out}, with {written:,} of {len(rows):,} texts, model-labelled; and {configuration}")
    return 0


def _check_outputs(args: argparse.Namespace, files: list[Path], outputs: list[Path]) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise PiicrfError("--allow-list names a file that this command also writes; choose another")
    if args.allow_list and args.allow_list.exists():
        raise PiicrfError(f"{args.allow_list} exists, and may hold your edits; choose another --allow-list")
    for path in outputs:
        if path.exists() and not path.is_file():
            raise PiicrfError(f"{path} is a folder or a device; choose another --out")
    # The next run would read its own tasks as texts.
    if any(args.out.resolve().is_relative_to(folder.resolve()) for folder in args.files if folder.is_dir()):
        raise PiicrfError(f"{args.out} lies inside a folder of texts; choose another --out")
    require_apart(outputs, [*files, args.policy, *args.bundle.glob("*")])
