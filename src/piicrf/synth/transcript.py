"""Patterns as a speech recogniser would write them: lower case, values in words, hesitations and turns."""

import re
from collections.abc import Sequence

from piicrf.synth.dice import Dice
from piicrf.synth.locale_tables import HOMES
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.segments import Segment, Segments, concat, join
from piicrf.synth.speech import SPOKEN, Voice, plain_words
from piicrf.synth.split import split_of
from piicrf.synth.syntax import Pattern

# Faker gives a great many phone numbers an exit code or an extension.
_RARELY_SAID = re.compile(r"^001-|x\d+$")
_WORD_AND_SPACE = re.compile(r"(?<![\w'-])[a-z']+ ")


class SpokenScene(Scene):
    """Values are spoken as they are drawn, so the split is decided on the words that end up in the text."""

    def __init__(self, stage: Stage, voice: Voice) -> None:
        super().__init__(stage)
        self._voice = voice

    def _home(self, *, public: bool) -> str:
        return self.dice.weighted(HOMES["en"])

    def _worded(self, name: str, value: str) -> str:
        if name == "PHONENUMBER" and self.dice.chance(0.85):
            value = _RARELY_SAID.sub("", value)
        # Nobody says a state's abbreviation, and an empty value is drawn again.
        return "" if name == "STATE" and value.isupper() else self._voice.say(name, value)


def transcribe(stage: Stage, voice: Voice, patterns: Sequence[Pattern]) -> Segments:
    """A line break in a pattern is a change of speaker."""
    dice = stage.dice
    hesitancy = dice.weighted({0.0: 35, 0.05: 40, 0.13: 25})
    segments: Segments = []
    for segment in join("\n", (SpokenScene(stage, voice).fill(pattern) for pattern in patterns)):
        if segment.label or segment.person:
            segments.append(segment._replace(text=segment.text.lower()))
        else:
            text = re.sub(r'[.;:!"()]' if voice.punctuated else r'[.;:!"(),?]', "", plain_words(segment.text))
            segments.append(Segment(_hesitant(dice, text, hesitancy)))
    if dice.chance(hesitancy * 3):
        segments = concat(dice.pick(SPOKEN["openers"]), " ", segments)
    return _in_turns(dice, _with_spelled_names(stage, voice, segments))


def _hesitant(dice: Dice, text: str, hesitancy: float) -> str:
    def stumble(match: re.Match[str]) -> str:
        word = match[0]
        if not dice.chance(hesitancy):
            return word
        if dice.chance(0.75):
            return f"{word}{dice.weighted(SPOKEN['fillers'])} "
        return word + word if len(word) < 6 else f"{word[: dice.between(2, 3)]}{dice.one_of('- ', ' ')}{word}"

    return _WORD_AND_SPACE.sub(stumble, text)


def _with_spelled_names(stage: Stage, voice: Voice, segments: Segments) -> Segments:
    """At times a surname is spelled after it is said, which makes a second span."""
    spelled: Segments = []
    for segment, after in zip(segments, [*segments[1:], Segment("")], strict=True):
        spelled.append(segment)
        if segment.label == "SURNAME" and not after.text.startswith("'") and stage.dice.chance(0.08):
            letters = voice.spell(segment.text)
            if letters and split_of(letters) == stage.split:
                spelled += [Segment(stage.dice.one_of(" ", " that's ", " spelled ")), Segment(letters, "SURNAME")]
    return spelled


def _in_turns(dice: Dice, segments: Segments) -> Segments:
    turns: list[Segments] = [[]]
    for segment in segments:
        first, *others = segment.text.split("\n")
        turns[-1].append(segment._replace(text=first))
        turns += ([segment._replace(text=text)] for text in others)
    if not dice.chance(0.5 if len(turns) > 1 else 0.06):
        return join(dice.one_of(" ", " ", "\n"), turns)
    speakers, layout = dice.pick(SPOKEN["speakers"]), dice.one_of("{}: ", "{}: ", "{}: ", "[{}] ")
    # The last turn is the second speaker's, who mostly answers.
    labels = (layout.format(speakers[(len(turns) - number) % 2]) for number in range(len(turns)))
    return join("\n", map(concat, labels, turns))
