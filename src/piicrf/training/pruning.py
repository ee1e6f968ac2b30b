"""A smaller Unigram vocabulary. Nine tenths of a multilingual encoder are its embeddings, and most are seldom read."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, replace

from piicrf.errors import PiicrfError
from piicrf.text.tokens import SpecialTokens, Vocabulary
from piicrf.training.tokenizer_rules import LINE_MARK, WORD_START

# The scripts of the generator's languages, as Unicode names their letters.
_SCRIPTS = ("LATIN", "CYRILLIC", "CJK", "HIRAGANA", "KATAKANA", "HANGUL", "ARABIC", "DEVANAGARI")
# Other scripts are taken to be this much rarer in our traffic than in the encoder's, in natural logarithms.
OTHER_SCRIPT_PENALTY = 2.0
# And the pieces of texts like ours this much commoner. Among a hundred languages, even "weather" is rare.
SAMPLE_BONUS = 2.0


def prune(vocabulary: Vocabulary, size: int, samples: Iterable[str]) -> tuple[Vocabulary, list[int]]:
    """The `size` most useful pieces, and each one's old id.

    Every single character stays, so whatever could be read still can be. Longer pieces stay by their probability in
    the tokenizer's own language model, which is their share of the text that the encoder learned from, and sooner if
    they occur in the `samples`.
    """
    spec = json.loads(vocabulary.tokenizer_json)
    if spec["model"]["type"] != "Unigram":
        raise PiicrfError("only a Unigram vocabulary can be pruned; give --vocabulary-size 0 for this encoder")
    pieces = spec["model"]["vocab"]
    special = {token["id"] for token in spec["added_tokens"]} | {spec["model"]["unk_id"]}
    rows = [id for id, (piece, _) in enumerate(pieces) if len(piece) == 1 or id in special]
    if len(rows) >= size:
        raise PiicrfError(f"the vocabulary's characters alone are {len(rows):,} pieces; raise --vocabulary-size")
    # Where a line's mark has no piece with its space, it gets one, or each line would cost two tokens.
    ids = {piece: id for id, (piece, _) in enumerate(pieces)}
    line = [ids[LINE_MARK]] if LINE_MARK in ids and WORD_START + LINE_MARK not in ids else []
    split = vocabulary.tokenizer.pre_tokenizer.pre_tokenize_str
    sampled = {id for text in samples for id in vocabulary.tokenizer.encode(text).ids}
    usefulness = [_usefulness(*piece) + SAMPLE_BONUS * (id in sampled) for id, piece in enumerate(pieces)]
    for id in sorted(set(range(len(pieces))) - set(rows), key=lambda id: (-usefulness[id], id)):
        if len(rows) + len(line) == size:
            break
        if len(split(pieces[id][0])) == 1:  # a piece that spans two words can never be read
            rows.append(id)
    rows.sort()
    new_ids = {old: new for new, old in enumerate(rows)}
    spec["model"]["vocab"] = [pieces[id] for id in rows] + [[WORD_START + LINE_MARK, pieces[id][1]] for id in line]
    spec["model"]["unk_id"] = new_ids[spec["model"]["unk_id"]]
    for token in spec["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    for token in (spec["post_processor"] or {}).get("special_tokens", {}).values():
        token["ids"] = [new_ids[id] for id in token["ids"]]
    special_tokens = SpecialTokens(*(new_ids[id] for id in astuple(vocabulary.special_tokens)))
    tokenizer_json = json.dumps(spec, ensure_ascii=False, separators=(",", ":"))
    return replace(vocabulary, tokenizer_json=tokenizer_json, special_tokens=special_tokens), rows + line


def _usefulness(piece: str, log_probability: float) -> float:
    last = piece[-1]
    is_ours = last.isascii() or unicodedata.name(last, "").startswith(_SCRIPTS)
    return log_probability - (0 if is_ours else OTHER_SCRIPT_PENALTY)
