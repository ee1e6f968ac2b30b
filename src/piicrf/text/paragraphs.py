"""Where a text parts into stretches that the model reads apart, so that one cannot change the answer for another."""

from collections.abc import Sequence
from dataclasses import dataclass

from tokenizers import Tokenizer

# A line that ends in one of these announces the next: a question, "my card:", "Best regards,".
_LEAD_INS = ":?,\u061f\u060c"


@dataclass(frozen=True)
class Paragraphs:
    """In token ids. A paragraph of fewer than `shortest` tokens may be a heading, so it stays with the next."""

    line_break: int
    lead_ins: tuple[int, ...]
    shortest: int = 16

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "Paragraphs | None":
        """None unless the tokenizer reads a line break as one token of its own."""

        def ids(text: str) -> list[int]:
            return list(tokenizer.encode(text, add_special_tokens=False).ids)

        mark = tokenizer.normalizer.normalize_str("\n").strip() if tokenizer.normalizer else ""
        if not mark or len(line := ids("\n")) != 1 or not tokenizer.id_to_token(line[0]).endswith(mark):
            return None
        return cls(line[0], tuple(sorted({ids(f"a{gap}{mark}")[-1] for mark in _LEAD_INS for gap in ("", " ")})))

    def may_part(self, ids: Sequence[int], at: int) -> bool:
        """Whether a token that opens a line or a sentence may be read without what comes before it."""
        if at == len(ids) or ids[at] == self.line_break:
            return False
        while at > 0 and ids[at - 1] == self.line_break:
            at -= 1
        return at > 0 and ids[at - 1] not in self.lead_ins

    def cuts(self, ids: Sequence[int]) -> list[int]:
        """The first token of each paragraph that is read apart from the one before."""
        cuts, start, end = [], 0, 0  # of the current paragraph, without the line breaks after it
        for at, token in enumerate(ids):
            if token == self.line_break:
                continue
            if at - end >= 2:
                if end - start >= self.shortest and ids[end - 1] not in self.lead_ins:
                    cuts.append(at)
                start = at
            end = at + 1
        return cuts
