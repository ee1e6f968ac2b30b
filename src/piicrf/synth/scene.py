"""Fills slots. A scene is one text's cast: within it, a personal slot keeps its value."""

import itertools
import re
from collections.abc import Callable

from piicrf.synth.data_files import ANY_LANGUAGE
from piicrf.synth.dice import DIGITS, Dice
from piicrf.synth.figures import draw_figure, figure_name
from piicrf.synth.library import SHAPE, WordLists
from piicrf.synth.locale_tables import TRANSLITERATED
from piicrf.synth.scripts import OWN_SCRIPT, fits_origin
from piicrf.synth.segments import Segment, Segments
from piicrf.synth.split import split_of
from piicrf.synth.syntax import NAME_SLOTS, Choice, Pattern, Slot
from piicrf.synth.values import contacts, credentials, dates, names, numbers, places
from piicrf.synth.values.harmless import HARMLESS
from piicrf.synth.values.persona import Maker, Persona, draw_home, tabled
from piicrf.synth.values.public import WELL_KNOWN
from piicrf.synth.values.technical import TECHNICAL

PERSONAL: dict[str, Maker] = {
    "SURNAME": names.surname,
    "FIRSTNAME": names.first_name,
    "BUILDINGNUM": tabled("BUILDINGNUM", places.building_number),
    "DATEOFBIRTH": dates.birth_date,
    "EMAIL": contacts.email,
    "PHONENUMBER": tabled("PHONENUMBER", contacts.phone_number),
    "CITY": tabled("CITY", places.city),
    "URL": contacts.url,
    "COMPANYNAME": tabled("COMPANYNAME", contacts.company),
    "STATE": tabled("STATE", places.state),
    "ZIP": tabled("ZIP", places.postcode),
    "STREET": tabled("STREET", places.street),
    "COUNTRY": places.country,
    **{
        label: numbers.document_number(label)
        for label in ("SSN", "DRIVERLICENSENUM", "PASSPORTID", "NATIONALID", "IDCARDNUM", "TAXNUM")
    },
    "LICENSEPLATENUM": tabled("LICENSEPLATENUM", numbers.licence_plate),
    "PASSWORD": credentials.password,
    "IBAN": numbers.iban,
    "AGE": numbers.age,
    "SECURITYTOKEN": credentials.security_token,
    "CREDITCARDNUMBER": numbers.card_number,
    "USERNAME": contacts.user_name,
}
# The slots that are built from others, by a layout in the locale tables.
_COMPOSITES = ("FULLNAME", "PERSON", "STREETADDRESS", "ADDRESS", "ADDRESSBLOCK", "NAMEDFILE", "HOMEFOLDER")
# The parts of a layout that are no type themselves, each with the type that it is labelled as.
_PARTS: dict[str, tuple[str, Maker]] = {
    "MIDDLE": ("FIRSTNAME", names.middle_name),
    "INITIAL": ("FIRSTNAME", lambda persona: persona.local("initial")),
    "UNIT": ("BUILDINGNUM", lambda persona: persona.local("UNIT")),
    "POSTBOX": ("BUILDINGNUM", lambda persona: persona.local("POSTBOX")),
    "DISTRICT": ("CITY", lambda persona: persona.local("DISTRICT")),
    "FORCES_UNIT": ("STREET", places.forces_unit),
    "FORCES_OFFICE": ("CITY", lambda persona: persona.dice.one_of("APO", "FPO", "DPO")),
    "FORCES_REGION": ("STATE", lambda persona: persona.dice.fake("en_US", "military_state")),
}
_LAYOUT_PART = re.compile(r"\{([A-Z_]+)(?:\.(upper|lower))?\}|([^{]+)")
_NAME_TYPES = ("FIRSTNAME", "SURNAME")
_FEMININE = {"he": "she", "him": "her", "his": "her", "He": "She", "His": "Her"}
# The slots that need no word list, and whether one may add to their values.
CODED_SLOTS = dict.fromkeys([*PERSONAL, *HARMLESS], True) | dict.fromkeys([*_COMPOSITES, *_FEMININE], False)

# How often a slot that has both a maker and a word list takes the list. Lists for a script of its own are short.
_LIST_SHARE = 0.5
_OWN_SCRIPT_LIST_SHARE = 0.25
_OWN_DIGITS_SHARE = 0.15
_FIGURE_SHARE = 0.6
_MOST_DRAWS = 200


class NoValueError(Exception):
    """A closed set of values has none in this split."""


class Stage:
    """What all the scenes of one stream share."""

    def __init__(self, dice: Dice, words: WordLists, split: str) -> None:
        self.dice = dice
        self.words = words
        self.split = split
        self.identities = itertools.count(1)


class Scene:
    def __init__(self, stage: Stage, language: str = "en") -> None:
        self.dice = stage.dice
        self._stage = stage
        self._language = language
        self._cast: dict[tuple[int, bool], Persona] = {}
        self._figures: dict[int, Segments] = {}
        self._composites: dict[tuple[str, int], Segments] = {}

    def fill(self, pattern: Pattern) -> Segments:
        segments: Segments = []
        for part in pattern:
            if isinstance(part, Slot):
                segments += self.slot(part.name, part.number, public=part.public)
            elif isinstance(part, Choice):
                segments += self.fill(self.dice.pick(part.options))
            else:
                segments.append(Segment(part))
        return segments

    def slot(self, name: str, number: int = 1, *, public: bool = False) -> Segments:
        if name in _FEMININE:
            persona = self._cast.get((number, True)) or self._persona(number, public=False)
            return [Segment(_FEMININE[name] if persona.female else name, person=persona.identity)]
        persona = self._persona(number, public=public)
        if not name.isupper():
            return [Segment(self._draw(name, persona))]
        if persona.public and name in NAME_SLOTS and (figure := self._figure(persona)):
            return figure_name(persona, figure, name)
        return list(self._composite(name, persona)) if name in _COMPOSITES else [self._personal(name, persona)]

    def _persona(self, number: int, *, public: bool) -> Persona:
        if (number, public) not in self._cast:
            home, identity = self._home(public=public), next(self._stage.identities)
            female = self.dice.chance(0.5)
            self._cast[number, public] = Persona(self.dice, self._language, home, female, identity, public=public)
        return self._cast[number, public]

    def _figure(self, persona: Persona) -> Segments:
        """The names of the famous person whom the persona plays, if any."""
        if persona.identity not in self._figures:
            famous = self.dice.chance(_FIGURE_SHARE)
            self._figures[persona.identity] = (
                draw_figure(persona, self._stage.words, self._stage.split) if famous else []
            )
        return self._figures[persona.identity]

    def _home(self, *, public: bool) -> str:
        return draw_home(self.dice, self._language, public=public)

    def _worded(self, name: str, value: str) -> str:
        """A slot's value as the text gives it. A transcript says it aloud."""
        return value

    def _draw(self, name: str, persona: Persona) -> str:
        value = self._value(name, persona)
        digits = persona.language_row("digits")
        if digits and not re.search("[A-Za-z]", value) and self.dice.chance(_OWN_DIGITS_SHARE):
            value = value.translate(str.maketrans(DIGITS, digits[0]))
        return self._worded(name, value)

    def _value(self, name: str, persona: Persona) -> str:
        if persona.public and name in WELL_KNOWN and self.dice.chance(WELL_KNOWN[name][0]):
            return WELL_KNOWN[name][1](persona)
        maker = PERSONAL.get(name) or HARMLESS.get(name)
        listed = self._stage.words.get((self._language, name)) or self._stage.words.get((ANY_LANGUAGE, name), [])
        share = _OWN_SCRIPT_LIST_SHARE if self._language in OWN_SCRIPT else _LIST_SHARE
        if maker and not (listed and self.dice.chance(share)):
            return maker(persona)
        if not listed:
            return TECHNICAL[name](persona)
        value = SHAPE.sub(lambda shape: self.dice.shape(shape[1]), self.dice.pick(listed))
        if name in _NAME_TYPES and self._language in OWN_SCRIPT:
            # A person's names come from one country, and in one script.
            foreign = persona.home.endswith(TRANSLITERATED)
            if not (persona.own_script and fits_origin(self._language, value, foreign=foreign)):
                return PERSONAL[name](persona)
        return value

    def _in_split(self, draw: Callable[[], str]) -> str:
        for _ in range(_MOST_DRAWS):
            value = draw()
            if value and split_of(value) == self._stage.split:
                return value
        raise NoValueError

    def _personal(self, label: str, persona: Persona) -> Segment:
        if label not in persona.values:
            persona.values[label] = self._in_split(lambda: self._draw(label, persona))
        return Segment(persona.values[label], label, persona.identity if label in _NAME_TYPES else 0)

    def _composite(self, name: str, persona: Persona) -> Segments:
        if (name, persona.identity) not in self._composites:
            if name == "ADDRESS":
                layout = persona.local("ADDRESSBLOCK").replace("\n", persona.local("comma"))
            else:
                layout = persona.in_language(name) if name == "PERSON" else persona.local(name)
            segments: Segments = []
            for part, case, literal in _LAYOUT_PART.findall(layout):
                filled = self._part(part, persona) if part else [Segment(literal)]
                segments += (
                    segment._replace(text=getattr(segment.text, case)()) if case else segment for segment in filled
                )
            self._composites[name, persona.identity] = segments
        return self._composites[name, persona.identity]

    def _part(self, part: str, persona: Persona) -> Segments:
        if part == "TITLE":
            return [Segment(names.title(persona))]
        if part in _PARTS:
            label, maker = _PARTS[part]
            value = self._in_split(lambda: self._worded(label, maker(persona)))
            return [Segment(value, label, persona.identity if label in _NAME_TYPES else 0)]
        return self._composite(part, persona) if part in _COMPOSITES else [self._personal(part, persona)]
