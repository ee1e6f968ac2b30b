"""How much unrelated text changes a bundle's answers.

python bench/quality/context.py --bundle build/bundle

The texts are the generator's validation split, whose patterns and values no model has trained on.
"""

import argparse
from itertools import islice

from piicrf.evaluation.metrics import Counts, count
from piicrf.export.validation import concatenated
from piicrf.spans import Example
from piicrf.synth import generate
from piicrf.tagger import Tagger, open_tagger
from piicrf.text.tokens import tokenize

CODE_TOKENS = 60
JOINED = 8
SEED = 100  # not the one that training or quantizing validates on


def spans(tagger: Tagger, text: str, lead: str = "") -> set[tuple[int, int, str]]:
    found = tagger.decode(tagger.score(lead + text))
    return {(e.start - len(lead), e.end - len(lead), e.label) for e in found if e.end > len(lead)}


def masked(found: set[tuple[int, int, str]], text: str) -> set[int]:
    return {at for start, end, _ in found for at in range(max(start, 0), end) if text[at].isalnum()}


def report_flips(tagger: Tagger, examples: list[Example], gap: str) -> None:
    code = (example.text for example in generate(seed=SEED, sources=["library_code"]) if not example.spans)
    changed = unmasked = 0
    for example in examples:
        lead = ""
        while len(offsets := tokenize(tagger.tokenizer, lead).offsets) < CODE_TOKENS:
            lead += next(code) + "\n"
        alone, after = (
            spans(tagger, example.text),
            spans(tagger, example.text, lead[: offsets[CODE_TOKENS - 1][1]] + gap),
        )
        changed += alone != after
        unmasked += masked(alone, example.text) != masked(after, example.text)
    print(
        f"{CODE_TOKENS} tokens of code and {gap!r} in front change the spans or types of {changed / len(examples):.1%} "
        f"of texts, and the masked characters of {unmasked / len(examples):.1%}"
    )


def report_joining(tagger: Tagger, examples: list[Example]) -> None:
    joined = [concatenated(examples[first : first + JOINED]) for first in range(0, len(examples), JOINED)]
    for name, texts in (("alone", examples), (f"joined in {JOINED}s", joined)):
        total = sum((count(text, tagger.decode(tagger.score(text.text))) for text in texts), Counts())
        print(f"{name}: F1 {total.f1:.3f}, mask F1 {total.mask_f1:.3f}, {total.gold} spans")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bundle", default="build/bundle")
    parser.add_argument("--count", type=int, default=800, help="texts (default: %(default)s)")
    arguments = parser.parse_args()
    tagger = open_tagger(arguments.bundle)
    examples = list(islice(generate(seed=SEED, split="validation", multilingual=True), arguments.count))
    for gap in ("\n\n", "\n"):  # only a blank line starts a new window
        report_flips(tagger, examples, gap)
    report_joining(tagger, examples)


if __name__ == "__main__":
    main()
