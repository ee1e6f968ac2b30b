"""Viterbi inside the graph, for callers that send padded or long inputs, as Kiji does.

Kiji lets a span start inside a word, and then unmasks each token whose softmax is under a threshold. Both leave parts
of names behind. So for such a caller the graph finds the best path itself, with no span starting or ending inside a
word, and gives scores that leave no doubt about that path.
"""

import unicodedata

import numpy as np
from tokenizers import Tokenizer, models

from piicrf.tagger import Tagger
from piicrf.tags import FORBIDDEN
from piicrf.text.tokens import UNSPACED
from piicrf.training.tokenizer_rules import WORD_START

# The score of every tag that is not on the path. No transition can make up for it.
_OFF_PATH = -100.0

# From `emissions` (B, L, T) to `decided` (B, L, T). The sweeps stop after the longest text's S tokens.
NODES = """
    lengths = ReduceSum(attention_mask, axis1)
    longest_text = ReduceMax<keepdims = 0>(lengths)
    steps = Max(longest_text, one)                                  # S
    step = Range(zero, steps, one)
    step_less_one = Sub(step, one)
    previous_step = Max(step_less_one, zero)
    ids = Gather<axis = 1>(input_ids, step)                         # (B, S)
    previous_ids = Gather<axis = 1>(input_ids, previous_step)
    step_mask = Gather<axis = 1>(attention_mask, step)
    unpadded = Cast<to = 9>(step_mask)
    is_cls = Equal(ids, cls)
    is_sep = Equal(ids, sep)
    is_special = Or(is_cls, is_sep)
    is_ordinary = Not(is_special)
    in_text = And(unpadded, is_ordinary)
    follows = Greater(step, zero)
    joins_previous = Gather(joins_left, ids)
    previous_joins = Gather(joins_right, previous_ids)
    both_join = And(joins_previous, previous_joins)
    has_previous = And(in_text, follows)
    in_word = And(both_join, has_previous)
    kind = Cast<to = 7>(in_word)                                    # which of the two `moves` leads to the token
    step_emissions = Gather<axis = 1>(emissions, step)
    penalised = Sub(step_emissions, penalty)
    in_text_deep = Unsqueeze(in_text, axis2)
    scores = Where(in_text_deep, penalised, only_outside)           # (B, S, T)
    first_ids = Gather<axis = 1>(input_ids, axis0)
    one_for_each_text = Shape(first_ids)
    opening = Expand(only_outside, one_for_each_text)               # (B, T): before a text, and after it, is O

    last_best, sources = Scan<num_scan_inputs = 2, scan_input_axes = [1, 1],
    body = forward (float[?, ?] best, float[?, ?] score, int64[?] step_kind) => (float[?, ?] next, int64[?, ?] from) {
        step_moves = Gather(moves, step_kind)                       # (B, to, from)
        best_across = Unsqueeze(best, axis1)
        arriving = Add(step_moves, best_across)
        from = ArgMax<axis = 2, keepdims = 0>(arriving)             # (B, T)
        arrived = ReduceMax<axes = [2], keepdims = 0>(arriving)
        next = Add(arrived, score)
    }>(opening, scores, kind)

    closing = Add(last_best, to_outside)
    last_tag = ArgMax<axis = 1>(closing)                            # (B, 1)
    before_text, path = Scan<num_scan_inputs = 1, scan_input_directions = [1], scan_output_directions = [1],
    body = backward (int64[?, ?] tag, int64[?, ?] step_from) => (int64[?, ?] earlier_tag, int64[?, ?] step_tag) {
        earlier_tag = GatherElements<axis = 1>(step_from, tag)
        step_tag = Identity(tag)
    }>(last_tag, sources)                                           # (S, B, 1)

    path_flat = Squeeze(path, axis2)
    paths = Transpose(path_flat)                                    # (B, S)
    counts = CumSum(attention_mask, one)
    own_step = Sub(counts, one)
    tags_padded = GatherElements<axis = 1>(paths, own_step)         # (B, L)
    tags = Mul(tags_padded, attention_mask)                         # padding is O
    decided = Gather(certain, tags)
"""


def constants(tagger: Tagger) -> dict[str, np.ndarray]:
    """What `NODES` read."""
    crf, identity = tagger.transitions, np.eye(len(tagger.tags), dtype=np.float32)
    moves = np.maximum(np.stack([crf.moves.T, crf.inside_word.T]), FORBIDDEN)
    joins_left, joins_right = _word_edges(tagger.tokenizer)
    return {
        "axis2": np.array([2], np.int64),
        "joins_left": joins_left,
        "joins_right": joins_right,
        "moves": moves,
        "to_outside": moves[0, 0],
        "penalty": tagger.tuning.operating_points["balanced"].outside_penalty * identity[0],
        "only_outside": FORBIDDEN * (1 - identity[0]),
        "certain": _OFF_PATH * (1 - identity),
    }


def _word_edges(tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray]:
    """For each token id: whether it can continue a word, and whether the next token can continue its word."""
    left, right = np.zeros((2, max(tokenizer.get_vocab().values()) + 1), np.bool_)
    model = tokenizer.model
    for piece, id in tokenizer.get_vocab().items():
        if isinstance(model, models.WordPiece):
            left[id], right[id] = piece.startswith(model.continuing_subword_prefix), True
        elif isinstance(model, models.Unigram):
            left[id], right[id] = _is_in_words(piece[0]), _is_in_words(piece[-1]) or piece == WORD_START
    return left, right


def _is_in_words(character: str) -> bool:
    """In scripts without spaces, a span may start at any token."""
    unspaced = any(first <= ord(character) <= last for first, last in UNSPACED)
    return unicodedata.category(character)[0] in "LMN" and not unspaced
