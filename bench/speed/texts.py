"""The texts to measure on: generated, or the user's, which are never printed or written."""

import re
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from piicrf.bundle.folder import read_bundle
from piicrf.corpora import Source, read_examples
from piicrf.corpora.text_files import lines_of, open_text
from piicrf.errors import PiicrfError
from piicrf.text.tokens import MAX_TEXT_LENGTH, load_tokenizer, tokenize

HARMLESS, PERSONAL, GIVEN = "nothing to find", "personal data", "given texts"
SHORT = range(15, 46)  # the tokens of a generated prompt
LONGEST = 20_000  # tokens; a longer text is cut
_BUDGET = 50  # tokens a sample, so that a file of long texts gives fewer samples, and not a run of hours
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Ruler:
    """Measures texts in a bundle's tokens, without the special ones."""

    def __init__(self, bundle: Path) -> None:
        self._tokenizer = load_tokenizer(read_bundle(bundle).tokenizer_json)

    def count(self, text: str) -> int:
        return len(tokenize(self._tokenizer, text).ids)

    def cut(self, text: str, tokens: int) -> str:
        offsets = tokenize(self._tokenizer, text[:MAX_TEXT_LENGTH]).offsets[:tokens]
        return text[: offsets[-1][1]] if offsets else ""

    def pieces(self, texts: list[str], tokens: int, count: int) -> list[str]:
        """Texts of one length, made by joining and cutting."""
        source = cycle(texts)
        return [self.filled(source, tokens) for _ in range(count)]

    def filled(self, source: Iterator[str], tokens: int) -> str:
        parts, length = [], 0
        while length < tokens:
            parts.append(next(source))
            length += self.count(parts[-1])
        return self.cut("\n".join(parts), tokens)


def choose(file: str | None, ruler: Ruler, samples: int) -> dict[str, list[str]]:
    """Short prompts by their kind. A file gives its first texts, and the same again if there are too few."""
    if not file:
        return {kind: list(islice(_generate(ruler, kind), samples // 2)) for kind in (HARMLESS, PERSONAL)}
    texts: list[str] = []
    tokens = 0
    for text in cycle(filter(None, (ruler.cut(text, LONGEST) for text in _read(file)))):
        texts.append(text)
        tokens += ruler.count(text)
        if len(texts) == samples or tokens >= _BUDGET * samples:
            return {GIVEN: texts}
    raise PiicrfError(f'{file} holds no text; give one text a line, or JSON Lines with "text"')


def _generate(ruler: Ruler, kind: str) -> Iterator[str]:
    from piicrf.synth import generate

    for example in generate(split="validation"):
        personal = any(not span.optional for span in example.spans)
        if (personal if kind == PERSONAL else not example.spans) and ruler.count(example.text) in SHORT:
            yield example.text


def _read(file: str) -> Iterator[str]:
    source = Source.parse(file)
    try:
        yield from (example.text for example in read_examples(source))
    except PiicrfError as error:
        if "is in no known training format" not in str(error) or not Path(source.path).is_file():
            raise
        with open_text(Path(source.path)) as stream:
            for number, line in enumerate(lines_of(stream, source.path), 1):
                if _NOT_TEXT.search(line):
                    raise PiicrfError(f"{source.path}:{number}: this is not text; save the file as UTF-8") from None
                yield line.strip()
