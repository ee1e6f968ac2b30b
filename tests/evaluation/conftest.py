"""A model whose answers are known: a real tokenizer and CRF over emissions that are looked up word by word."""

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from piicrf.bundle.folder import OperatingPoint, Tuning
from piicrf.crf.decoding import Transitions
from piicrf.evaluation.report.models import Model
from piicrf.spans import Example, Span
from piicrf.tagger import Tagger
from piicrf.tags import tag_names
from piicrf.text.tokens import SpecialTokens

TAGS = tag_names(["FIRSTNAME", "SURNAME", "CITY"])


@pytest.fixture
def lookup_model():
    def build(lexicon, path="lookup", curve=()):
        """`lexicon` maps a word to its tag, or to (tag, probability) with the rest on O."""
        vocabulary = {word: index for index, word in enumerate(["[UNK]", *lexicon])}
        tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        emissions = np.full((len(vocabulary), len(TAGS)), -50, np.float32)
        emissions[0, 0] = 0
        for word, entry in lexicon.items():
            tag, probability = (entry, 0.999) if isinstance(entry, str) else entry
            emissions[vocabulary[word], [0, TAGS.index(tag)]] = np.log([1 - probability, probability])
        zeros = np.zeros(len(TAGS))
        transitions = Transitions.constrained(TAGS, np.zeros((len(TAGS), len(TAGS))), zeros, zeros)
        tuning = Tuning(operating_points={"balanced": OperatingPoint(), "strict": OperatingPoint(outside_penalty=2)})
        tagger = Tagger(emissions.__getitem__, tokenizer, SpecialTokens(0, 0, 0), transitions, tuning=tuning)
        return Model(path, "bundle", tagger, list(curve))

    return build


@pytest.fixture
def labelled():
    def build(*parts, unmarked=()):
        """An example from strings and (string, label) pairs, joined by spaces."""
        text, spans = "", []
        for part in parts:
            text += " " if text else ""
            if not isinstance(part, str):
                part, label = part
                spans.append(Span(len(text), len(text) + len(part), label))
            text += part
        return Example(text, tuple(spans), unmarked=unmarked)

    return build
