"""How the built-in rules fare on the keys of unlisted vendors, and on real files that hold none.

python bench/quality/keys.py .venv/lib "$(go env GOROOT)/src"

The keys are random, in invented formats, amid words that do not call them secret. No model takes part.
"""

import argparse
import random
import string
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from piicrf.policy.policy import find_builtin
from piicrf.text.view import readable

BASE62 = string.ascii_letters + string.digits
ALPHABETS = {
    "base62": BASE62,
    "base64": BASE62 + "+/",
    "base64url": BASE62 + "-_",
    "base36": string.ascii_lowercase + string.digits,
    "hex": string.digits + "abcdef",
}
PREFIXES = ("{}_", "{}-", "{}.", "{}_live_", "{}_v2_", "{}-prod-")
CONTEXTS = ("Why is {} refused?", 'client = Client("{}")', "{}", "run --with {} now", "- {}\n- other", "It was `{}`.")
FILE_CHARACTERS = 50_000  # of each file, so that a few generated ones do not decide the figure


def invented_key(alphabet: str, rng: random.Random) -> str:
    vendor = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 6)))
    glued = rng.random() < 0.15
    prefix = vendor.upper() if glued else rng.choice(PREFIXES).format(vendor)
    length = rng.choice([32, 40, 48, 64] if alphabet == "hex" else [24, 32, 36, 40, 48, 64, 96])
    return prefix + "".join(rng.choices(ALPHABETS[alphabet], k=length))


def share_masked(alphabet: str, count: int) -> float:
    """The share of keys of which every letter and digit is masked."""
    rng, masked = random.Random(alphabet), 0
    for _ in range(count):
        key = invented_key(alphabet, rng)
        text = rng.choice(CONTEXTS).format(key)
        masked += any(key.strip("+/-_") in found.text for found in find_builtin(text))
    return masked / count


def sampled_files(folders: list[Path], count: int) -> Iterator[tuple[Path, str]]:
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix != ".pyc" and path.is_file())
    for path in random.Random(0).sample(paths, min(count, len(paths))):
        try:
            with path.open(encoding="utf-8") as file:
                yield path, file.read(FILE_CHARACTERS)
        except UnicodeDecodeError:
            continue  # not text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="source code, lock files and the like")
    parser.add_argument("--files", type=int, default=2000, help="to sample (default: %(default)s)")
    parser.add_argument("--show", metavar="RULE", help="print what this rule finds in the files")
    arguments = parser.parse_args()
    for alphabet in ALPHABETS:
        print(f"{alphabet}: {share_masked(alphabet, 1000):.1%} of 1,000 keys wholly masked")
    files, touched = 0, Counter[str]()
    for path, text in sampled_files(arguments.folders, arguments.files):
        findings = find_builtin(readable(text).text)
        files += 1
        touched.update({found.rule for found in findings})
        for value in [found.text for found in findings if found.rule == arguments.show][:3]:
            print(f"{path}: {value!r}")
    for rule, count in touched.most_common():
        print(f"{rule}: a finding in {count} of {files} files")


if __name__ == "__main__":
    main()
