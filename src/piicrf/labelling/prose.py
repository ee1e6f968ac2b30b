"""English that no pattern wrote: sampled from a language model, labelled by a teacher, and kept in a cache."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import cached_assets_path
from transformers import AutoModelForCausalLM, AutoTokenizer

from piicrf.corpora import Source
from piicrf.errors import PiicrfError, say
from piicrf.files import replacing_file
from piicrf.labelling.findings import Finding, Level
from piicrf.labelling.teacher import Teacher, fastest_placement
from piicrf.settings import hub_options
from piicrf.spans import LABEL_SEPARATOR, OUTSIDE, Example, Span
from piicrf.tags import DEFAULT_TYPES

# Each passage goes on from one of these, or nearly all would read like news.
_OPENERS = Path(__file__).with_name("openers.txt")
_PASSAGES_A_FILE, _TOKENS_A_PASSAGE, _LIKELIEST = 128, 40, 1000
# Raise this with any change to what is sampled or how it is labelled, so that older caches are not used.
_RECIPE = 1
_LAST_WORD = re.compile(r"\s+\S*$")


class Prose:
    """`writer` is a causal language model and `teacher` a token classifier. Neither is loaded for cached passages."""

    def __init__(self, writer: str, teacher: str) -> None:
        self._writer_name, self._teacher_source = writer, Source.parse(teacher)
        self._openers = _OPENERS.read_text(encoding="utf-8").splitlines()
        saved = [[file.stat().st_mtime_ns for file in sorted(Path(name).glob("*"))] for name in (writer, teacher)]
        identity = hashlib.sha256(repr((_RECIPE, writer, teacher, saved, self._openers)).encode()).hexdigest()
        self._cache: Path = cached_assets_path("piicrf", "prose", identity[:16])

    def passages(self, count: int) -> list[Example]:
        """About that many, and the same ones whatever the seed of the run."""
        paths = [self._cache / f"{number}.jsonl" for number in range(-(-count // _PASSAGES_A_FILE))]
        for number, path in enumerate(paths):
            if not path.exists():
                say(f"sampling prose into {self._cache}: part {number + 1}/{len(paths)}")
                texts = [text for text in map(_tidied, self._sampled(number)) if text]
                examples = map(_example, texts, self._teacher.findings(texts) if texts else ())
                with replacing_file(path) as stream:
                    stream.writelines(json.dumps(example.to_json()) + "\n" for example in examples)
        return [example for path in paths for example in _read(path)][:count]

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(self._teacher_source, DEFAULT_TYPES)

    @cached_property
    def _writer(self) -> tuple[Any, Any, torch.Tensor]:
        """The tokenizer, the model, and the ids of the tokens that write nothing but white space."""
        device, dtype = fastest_placement()
        name, options = self._writer_name, hub_options(self._writer_name)
        try:
            tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left", **options)
            model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, attn_implementation="eager", **options)
        except (OSError, ValueError) as error:
            raise PiicrfError(
                f"cannot load the language model {name!r} ({str(error).splitlines()[0]}); be online for "
                "its first use, give its folder to --prose-model, or train without it: --sampled-prose 0"
            ) from None
        tokenizer.pad_token = tokenizer.eos_token
        pieces = tokenizer.batch_decode([[at] for at in range(len(tokenizer))], skip_special_tokens=True)
        blank = torch.tensor([at for at, piece in enumerate(pieces) if not piece.strip()], device=device)
        return tokenizer, model.to(device).eval(), blank

    def _sampled(self, seed: int) -> list[str]:
        tokenizer, model, blank = self._writer
        random = torch.Generator().manual_seed(seed)

        def draw(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            """Makes a drawn token the best. `do_sample` draws over the whole vocabulary, which doubles the time."""
            # After one line break, a small model writes little else.
            logits[:, blank] -= 1 + 100 * torch.isin(ids[:, -1:], blank)
            best = logits.topk(min(_LIKELIEST, logits.shape[1]))
            drawn = torch.multinomial(best.values.softmax(-1).cpu(), 1, generator=random)
            return logits.scatter_(1, best.indices.gather(1, drawn.to(logits.device)), torch.inf)

        picks = torch.randint(len(self._openers), (_PASSAGES_A_FILE,), generator=random)
        start = tokenizer([tokenizer.eos_token + self._openers[at] for at in picks], return_tensors="pt", padding=True)
        ids = model.generate(
            **start.to(model.device),
            logits_processor=[draw],
            do_sample=False,
            max_new_tokens=_TOKENS_A_PASSAGE,
            eos_token_id=[],  # another text follows, which is as good
            pad_token_id=tokenizer.pad_token_id,
        )
        return [text.replace(tokenizer.eos_token, "\n") for text in tokenizer.batch_decode(ids)]


def _tidied(text: str) -> str:
    """Without the last word, which may be half of one. A curly quote's bytes often come out as an invisible sign."""
    marks = ("'" if sign == "\ufffd" or unicodedata.category(sign) == "Cf" else sign for sign in text)
    return _LAST_WORD.sub("", "".join(marks)).strip()


def _example(text: str, findings: list[Finding]) -> Example:
    spans = []
    for finding in findings:
        span = Span(finding.start, finding.end, finding.label)
        is_doubtful = finding.level < Level.SURE and not span.optional
        spans.append(Span(span.start, span.end, span.label + (LABEL_SEPARATOR + OUTSIDE) * is_doubtful))
    return Example(text, tuple(spans))


def _read(path: Path) -> Iterator[Example]:
    try:
        for row in map(json.loads, path.read_bytes().splitlines()):
            yield Example(row["text"], tuple(Span(**span) for span in row["spans"]))
    except (ValueError, KeyError, TypeError):
        raise PiicrfError(f"the cached prose in {path} is damaged; remove that file, and it is made again") from None
