"""Check training files: counts, bad rows, duplicates and rare types."""

import argparse
import json
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a file, a folder or hf:NAME, with options such as FILE,map=conll,unmarked=EMAIL+URL",
    )
    parser.add_argument(
        "--validation", action="append", default=[], metavar="FILE", help="validation data, to compare with the rest"
    )
    parser.add_argument("--skip-bad", action="store_true", help="count bad rows and go on, instead of failing")
    parser.add_argument(
        "--print", action="store_true", help="print the examples as JSON Lines; the summary goes to standard error"
    )


def run(args: argparse.Namespace) -> int:
    from piicrf.corpora import Source, read_examples
    from piicrf.corpora.check import check

    train = [Source.parse(spec) for spec in args.files]
    validation = [Source.parse(spec) for spec in args.validation]
    report = check(train, validation, skip_bad=args.skip_bad)
    print(report.summary(), file=sys.stderr if args.print else sys.stdout)
    if args.print:
        for source in train + validation:
            for example in read_examples(source, skip_bad=args.skip_bad):
                print(json.dumps(example.to_json()))
    return 0
