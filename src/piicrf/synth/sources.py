"""The kinds of text. Each method of `Sources` writes one text."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence

from piicrf.spans import Example
from piicrf.synth import source_code, stdlib
from piicrf.synth.conversations import as_conversation
from piicrf.synth.inflection import inflect
from piicrf.synth.listings import listing_table, write_listing
from piicrf.synth.locale_tables import HOMES
from piicrf.synth.passages import with_our_values
from piicrf.synth.record_formats import FORMATS, double_quoted
from piicrf.synth.records import camel, constant, draw_table, field_table, snake
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.scripts import SENTENCE_ENDS, sentence_gap, word_pieces
from piicrf.synth.segments import Segments, concat, join, plain
from piicrf.synth.speech import Voice
from piicrf.synth.split import split_of
from piicrf.synth.syntax import Pattern
from piicrf.synth.trained_speech import Normalize, TrainedVoice
from piicrf.synth.transcript import transcribe
from piicrf.synth.variation import vary_case, vary_nouns, vary_prose, wrap_lines

# The kind of English pattern that only `Sources.transcript` uses.
SPOKEN_KIND = "transcript"

# Values that a reader can tell without a cue, and harmless ones that resemble them.
_SELF_EVIDENT = {
    "FULLNAME": 8, "FIRSTNAME": 4, "PERSON": 3, "EMAIL": 4, "PHONENUMBER": 4, "ADDRESS": 5, "ADDRESSBLOCK": 5,
    "STREETADDRESS": 2, "URL": 2, "COMPANYNAME": 2, "CITY": 2, "COUNTRY": 1, "SSN": 1.5, "IBAN": 1,
    "CREDITCARDNUMBER": 1.5, "NAMEDFILE": 1,
}  # fmt: skip
_IN_STRINGS = {
    "FULLNAME": 4,
    "EMAIL": 3,
    "PHONENUMBER": 2,
    "ADDRESS": 1.5,
    "IBAN": 0.5,
    "NAMEDFILE": 1,
    "HOMEFOLDER": 1,
}
_LOOK_ALIKES = {
    "Term": 8, "product": 5, "tech": 4, "title": 3, "word": 4, "rareword": 4, "job": 3, "department": 1, "date": 3,
    "timestamp": 1, "price": 1, "version": 1, "uuid": 0.7, "commit": 0.7, "filename": 2, "path": 1, "classname": 2,
    "function": 2, "package": 2, "ticket": 1, "sku": 1, "acronym": 2, "nationality": 1, "number": 1, "decimal": 1,
    "ip": 0.7, "hash": 0.5, "document": 1,
}  # fmt: skip


class PatternPool:
    """One language's patterns. A kind's chance is its weight times its number of patterns; weight 0 keeps it out."""

    def __init__(self, kinds: Mapping[str, list[Pattern]], weights: Mapping[str, float]) -> None:
        self.kinds = kinds
        self.chances = {kind: weights[kind] * len(patterns) for kind, patterns in kinds.items() if weights[kind]}
        self._decks: dict[str, list[Pattern]] = {kind: [] for kind in kinds}

    def deal(self, stage: Stage, kind: str) -> Pattern:
        """Every pattern of a kind comes once before any comes twice."""
        if not self._decks[kind]:
            self._decks[kind] = stage.dice.random.sample(self.kinds[kind], len(self.kinds[kind]))
        return self._decks[kind].pop()


class Sources:
    def __init__(
        self,
        stage: Stage,
        pools: Mapping[str, PatternPool],
        added: Mapping[str, PatternPool],
        languages: Mapping[str, float],
        formats: Mapping[str, float],
        normalize: Normalize | None = None,
        passages: Sequence[Example] = (),
    ) -> None:
        """`added` holds a user's patterns. `languages` weighs those of mixed texts, and `formats` those of records."""
        self._stage = stage
        self._dice = stage.dice
        self._pools = pools
        self._added = added
        self._languages = languages
        self._formats = formats
        self._normalize = normalize
        self._passages = itertools.cycle(self._dice.random.sample(passages, len(passages)))

    def prose(self, language: str = "en", kind: str = "") -> Segments:
        return self._from_pool(self._pools[language], language, kind)

    def added_patterns(self) -> Segments:
        """Often amid other text, or a new type would be found only in a sentence that stands alone."""
        dice = self._dice
        language = dice.weighted({name: sum(pool.chances.values()) for name, pool in self._added.items()})
        parts = [self._from_pool(self._added[language], language)]
        for _ in range(dice.one_of(0, 0, 1, 2)):
            other = self._from_pool(dice.one_of(self._pools, self._pools, self._added)[language], language)
            parts.insert(dice.between(0, len(parts)), other)
        return join(dice.one_of("\n", " "), parts)

    def _from_pool(self, pool: PatternPool, language: str, kind: str = "") -> Segments:
        kind = kind or self._dice.weighted(pool.chances)
        segments = Scene(self._stage, language).fill(pool.deal(self._stage, kind))
        if nouns := self._stage.words.get((language, "Noun")):
            segments = vary_nouns(self._dice, segments, nouns)
        return vary_prose(self._dice, inflect(self._dice, segments, language, self._stage.split), kind, language)

    def passage(self, language: str = "en") -> Segments:
        return self._joined(language, self._dice.between(20, 65))

    def document(self, language: str = "en") -> Segments:
        return self._joined(language, self._dice.between(60, 180))

    def long_document(self, language: str = "en") -> Segments:
        dice = self._dice
        return self._joined(language, dice.between(480, 600) if dice.chance(0.6) else dice.between(200, 480))

    def other_language(self, language: str) -> Segments:
        writers: dict[Callable[[str], Segments], float] = {
            self.prose: 64, self.passage: 19, self.document: 4, self.long_document: 0.5,
        }  # fmt: skip
        if language in HOMES:
            writers |= {self.record: 7, self.table: 0.7, self.bare_value: 4, self.value_list: 1.5}
        return self._dice.weighted(writers)(language)

    def mixed(self) -> Segments:
        """Texts that have nothing to do with each other, so that what stands before a text changes nothing in it."""
        dice = self._dice
        others = [self.record, self.listing, self.transcript, self.value_list]
        others += [self.library_code, self.library_code, self.library_prose] if stdlib.source_files() else []
        parts = [dice.pick(others)() for _ in range(dice.one_of(0, 1, 1, 2))]
        parts += (self.prose(dice.weighted(self._languages)) for _ in range(dice.one_of(1, 2, 3) if parts else 3))
        dice.random.shuffle(parts)
        return join(dice.one_of("\n", "\n", "\n\n", "\n\n", " "), filter(None, parts))

    def listing(self) -> Segments:
        return self._pasted(write_listing(self._stage, self._dice.pick(listing_table())), "")

    def conversation(self) -> Segments:
        language = self._dice.weighted(self._languages)
        return as_conversation(self._dice, [self._free_text(language) for _ in range(self._dice.one_of(1, 1, 2, 3))])

    def transcript(self) -> Segments:
        """Speech as a recogniser writes it: one pattern, or a few as turns."""
        dice = self._dice
        voice = TrainedVoice(dice, self._normalize) if self._normalize else Voice(dice)
        count = dice.weighted({1: 78, 2: 14, 3: 5, 5: 3})
        return transcribe(self._stage, voice, [self._pools["en"].deal(self._stage, SPOKEN_KIND) for _ in range(count)])

    def _joined(self, language: str, length: int) -> Segments:
        dice, chances = self._dice, self._pools[language].chances
        kind = dice.weighted(chances)
        segments: Segments = []
        while length > 0:
            if language in HOMES and dice.chance(0.06):
                part = self.listing() if language == "en" and dice.chance(0.2) else self.record(language)
            else:
                part = self.prose(language, kind if dice.chance(0.7) else "")
            text = plain(part)
            length -= word_pieces(text) + 1
            same_line = text.endswith(tuple(SENTENCE_ENDS)) and dice.chance(0.6)
            segments += concat(part, sentence_gap(text) if same_line else dice.one_of("\n", "\n\n"))
        return wrap_lines(dice, segments[:-1]) if dice.chance(0.1) else segments[:-1]

    def record(self, language: str = "en") -> Segments:
        name = self._dice.weighted(self._formats)
        return self._records(name, self._dice.pick(FORMATS[name].row_counts), language)

    def table(self, language: str = "en") -> Segments:
        """So many rows that the header is far from most of them."""
        name = self._dice.weighted({"csv": 5, "markdown": 3, "columns": 3, "sql": 1, "json": 0.5})
        return self._records(name, self._dice.between(4, 14), language)

    def _records(self, name: str, rows: int, language: str) -> Segments:
        table = draw_table(self._stage, rows, lambda: self._free_text(language), language)
        return self._pasted(vary_case(self._dice, FORMATS[name].write(self._dice, table), 0.03), name)

    def _pasted(self, segments: Segments, format_name: str) -> Segments:
        """At times in a code fence, or under a question."""
        dice = self._dice
        if format_name != "form" and dice.chance(0.04):
            segments = concat(dice.one_of("```\n", f"```{format_name}\n"), segments, "\n```")
        return concat(dice.word("requests"), "\n", segments) if dice.chance(0.07) else segments

    def _free_text(self, language: str) -> Segments:
        return [segment._replace(text=re.sub(r"\s+", " ", segment.text)) for segment in self.prose(language)]

    def bare_value(self, language: str = "en") -> Segments:
        slot = self._dice.weighted(_SELF_EVIDENT if self._dice.chance(0.5) else _LOOK_ALIKES)
        return vary_case(self._dice, Scene(self._stage, language).slot(slot), 0.12)

    def value_list(self, language: str = "en") -> Segments:
        """Values with next to nothing between them: of one type, or one person's details, or harmless."""
        dice, scene = self._dice, Scene(self._stage, language)
        count = dice.between(2, 4)
        match dice.weighted({"one type": 40, "one person": 20, "harmless": 40}):
            case "one type":
                slot = dice.weighted(_SELF_EVIDENT)
                values = [scene.slot(slot, 1 if dice.chance(0.06) else number + 1) for number in range(count)]
            case "one person":
                details = dice.random.sample(["EMAIL", "PHONENUMBER", "CITY", "COMPANYNAME", "job", "date"], count - 1)
                values = [scene.slot(slot) for slot in ("FULLNAME", *details)]
            case _:
                slot = dice.weighted(_LOOK_ALIKES)
                values = [scene.slot(slot) for _ in range(count)]
        if dice.chance(0.15):
            marks = itertools.repeat("- ") if dice.chance(0.5) else (f"{number}. " for number in itertools.count(1))
            return join("\n", (concat(mark, value) for mark, value in zip(marks, values, strict=False)))
        return vary_case(dice, join(dice.one_of(", ", ", ", ",", " ", "\n", "; ", " / ", " | ", " and "), values), 0.1)

    def library_code(self) -> Segments:
        """Real code as an agent's tools show it, at times with personal data planted inside."""
        dice = self._dice
        excerpt = source_code.draw_excerpt(dice, self._stage.split)
        lines = list(excerpt.lines)
        if lines and dice.chance(0.2):
            at = dice.between(0, len(lines) - 1)
            value = Scene(self._stage).slot(dice.weighted(_IN_STRINGS))
            if dice.chance(0.5) and (planted := source_code.with_value_in_string(lines[at], value)):
                lines[at] = planted
            else:
                lines.insert(at, self._personal_code_line(excerpt.comment))
        return source_code.as_shown(dice, excerpt.path, lines)

    def library_prose(self) -> Segments:
        """Real technical sentences, at times beside a pattern."""
        dice = self._dice
        sentences = stdlib.sentences(dice.pick(stdlib.source_files()))
        start = dice.between(0, len(sentences))
        parts = [concat(text) for text in sentences[start : start + dice.one_of(1, 1, 2)] if self._usable(text)]
        if parts and dice.chance(0.15):
            aside = self.prose() if dice.chance(0.4) else self._attribution()
            parts.insert(dice.between(0, len(parts)), aside)
        return vary_case(dice, join(" ", parts), 0.05)

    def sampled_prose(self) -> Segments:
        segments = with_our_values(Scene(self._stage), next(self._passages))
        return vary_prose(self._dice, segments, self._dice.one_of("social", "news"))

    def _usable(self, text: str) -> bool:
        return split_of(text) == self._stage.split and stdlib.is_harmless(text)

    def _attribution(self) -> Segments:
        scene = Scene(self._stage)
        lead = self._dice.one_of("Reported by", "Ask", "Patch from", "Suggested by", "Check with", "Reviewed by", "Per")
        contact = concat(" <", scene.slot("EMAIL"), ">") if self._dice.chance(0.25) else ""
        return concat(lead, " ", scene.slot("PERSON"), contact, ".")

    def _personal_code_line(self, comment: str) -> Segments:
        dice = self._dice
        if dice.chance(0.4):
            return concat(f"{comment} ", self._attribution())
        field = dice.pick(field_table()["personal"])
        key, value = dice.one_of(snake, camel, constant)(dice.pick(field.keys)), Scene(self._stage).fill(field.value)
        return concat(key, dice.one_of(" = ", " = ", " := ", ": ", "="), double_quoted(value))
