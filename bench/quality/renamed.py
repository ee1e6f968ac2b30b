"""Whether `personal` masks unknown people as well as `broad` does, in real sentences.

python bench/quality/renamed.py --bundle build/bundle test.conll,map=conll

Every person gets a name from the generator's validation split, which no model has trained on. Without files, the
sentences are those of `make corpora`. The exit status is 1 if `personal` is more than a point behind.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from piicrf.corpora import Source, public, read_examples
from piicrf.policy.policy import BROAD, PERSONAL, Policy
from piicrf.policy.selection import Selection
from piicrf.spans import Example
from piicrf.synth.renaming import Renamer
from piicrf.tagger import Tagger, open_tagger

NAME_TYPES = {"FIRSTNAME", "SURNAME"}
MAX_GAP = 0.01


def renamed_sample(examples: Iterable[Example], language: str, count: int) -> list[Example]:
    shuffled, renamer = list(examples), Renamer(0, "validation")
    random.Random(0).shuffle(shuffled)
    return list(islice(filter(None, (renamer.renamed(example, language) for example in shuffled)), count))


def covered_names(tagger: Tagger, examples: Iterable[Example]) -> Counter[str]:
    """How many names there are, and how many of them each policy masks to the last letter."""
    counts = Counter[str]()
    for example in examples:
        names = [span for span in example.spans if not span.optional and NAME_TYPES.issuperset(span.types)]
        letters = [{at for at in range(name.start, name.end) if example.text[at].isalnum()} for name in names]
        counts["names"] += len(names)
        scored = tagger.score(example.text)
        for policy in BROAD, PERSONAL:
            found = tagger.entities(scored, Selection(policy=Policy.load(policy)))
            masked = {at for entity in found for at in range(entity.start, entity.end)}
            counts[policy] += sum(map(masked.issuperset, letters))
    return counts


def report(name: str, counts: Counter[str]) -> None:
    shares = ", ".join(f"{policy} {counts[policy] / max(counts['names'], 1):.1%}" for policy in (BROAD, PERSONAL))
    print(f"{name}: {counts['names']} names, {shares}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", help="labelled text, as `piicrf evaluate` takes it")
    parser.add_argument("--bundle", default="build/bundle")
    parser.add_argument("--corpora", type=Path, default=Path("data/corpora"))
    parser.add_argument("--count", type=int, default=100, help="sentences from each source (default: %(default)s)")
    arguments = parser.parse_args()
    sources = [(file, "", read_examples(Source.parse(file))) for file in arguments.files] or [
        (corpus.name, corpus.language, corpus.examples(arguments.corpora))
        for corpus in public.fetched(arguments.corpora)
    ]
    tagger, total = open_tagger(arguments.bundle), Counter[str]()
    for name, language, examples in sources:
        if counts := covered_names(tagger, renamed_sample(examples, language, arguments.count)):
            report(name, counts)
            total += counts
    if not total:
        parser.error("no sentence names a person; give labelled files, or run `make corpora`")
    report("all", total)
    return int(total[BROAD] - total[PERSONAL] > MAX_GAP * total["names"])


if __name__ == "__main__":
    sys.exit(main())
