"""Fills slots. A scene is one text's cast: within it, a personal slot keeps its value."""

import itertools
from collections.abc import Callable

from piicrf.synth.dice import UPPER, Dice
from piicrf.synth.library import ANY_LANGUAGE, FIGURES, SHAPE, WordLists
from piicrf.synth.pieces import Piece, Pieces, concat, join
from piicrf.synth.scope import NAME_SLOTS, PUBLIC_SLOTS
from piicrf.synth.split import split_of
from piicrf.synth.syntax import PRIVATE, PUBLIC, UNKNOWN, Choice, Pattern, Slot
from piicrf.synth.values import contacts, credentials, dates, names, numbers, places
from piicrf.synth.values.harmless import HARMLESS
from piicrf.synth.values.persona import Maker, Persona, draw_home
from piicrf.synth.values.public import WELL_KNOWN

PERSONAL: dict[str, Maker] = {
    "SURNAME": names.surname,
    "FIRSTNAME": names.first_name,
    "BUILDINGNUM": places.building_number,
    "DATEOFBIRTH": dates.birth_date,
    "EMAIL": contacts.email,
    "PHONENUMBER": contacts.phone_number,
    "CITY": places.city,
    "URL": contacts.url,
    "COMPANYNAME": contacts.company,
    "STATE": places.state,
    "ZIP": places.postcode,
    "STREET": places.street,
    "COUNTRY": places.country,
    **{
        label: numbers.document_number(label)
        for label in ("SSN", "DRIVERLICENSENUM", "PASSPORTID", "NATIONALID", "IDCARDNUM", "TAXNUM")
    },
    "LICENSEPLATENUM": numbers.licence_plate,
    "PASSWORD": credentials.password,
    "IBAN": numbers.iban,
    "AGE": numbers.age,
    "SECURITYTOKEN": credentials.security_token,
    "CREDITCARDNUMBER": numbers.card_number,
    "USERNAME": contacts.user_name,
}
_COMPOSITES = ("FULLNAME", "PERSON", "STREETADDRESS", "ADDRESS", "ADDRESSBLOCK")
_FEMININE = {"he": "she", "him": "her", "his": "her", "He": "She", "His": "Her"}
# The slots that need no word list, and whether one may add to their values.
CODED_SLOTS = dict.fromkeys([*PERSONAL, *HARMLESS], True) | dict.fromkeys([*_COMPOSITES, *_FEMININE], False)

# How often a slot that has both a maker and a word list takes the list.
_LIST_SHARE = 0.5
_FIGURE_SHARE = 0.6
_MOST_DRAWS = 200
_OWN_SCRIPT = ("ru", "zh", "ja", "ko", "ar", "hi")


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
        self._figures: dict[int, Pieces] = {}
        self._composites: dict[tuple[str, int], Pieces] = {}

    def fill(self, pattern: Pattern) -> Pieces:
        pieces: Pieces = []
        for part in pattern:
            if isinstance(part, Slot):
                pieces += self.slot(part.name, part.number, part.scope)
            elif isinstance(part, Choice):
                pieces += self.fill(self.dice.pick(part.options))
            else:
                pieces.append(Piece(part))
        return pieces

    def slot(self, name: str, number: int = 1, scope: str = PRIVATE) -> Pieces:
        if name in _FEMININE:
            persona = self._cast.get((number, True)) or self._persona(number, public=False)
            return [Piece(_FEMININE[name] if persona.female else name, person=persona.identity)]
        persona = self._persona(number, public=scope == PUBLIC)
        if not name.isupper():
            return [Piece(self._draw(name, persona))]
        if persona.public and name in NAME_SLOTS and (figure := self._figure(persona)):
            pieces = self._figure_name(name, figure)
        elif name in _COMPOSITES:
            if (name, persona.identity) not in self._composites:
                self._composites[name, persona.identity] = self._composite(name, persona)
            pieces = self._composites[name, persona.identity]
        else:
            pieces = [self._personal(name, persona)]
        if name not in PUBLIC_SLOTS:
            scope = PRIVATE  # whatever the text, an address is someone's
        return [piece._replace(scope=scope if piece.label in PUBLIC_SLOTS else UNKNOWN) for piece in pieces]

    def _persona(self, number: int, *, public: bool) -> Persona:
        if (number, public) not in self._cast:
            home, identity = self._home(), next(self._stage.identities)
            female = self.dice.chance(0.5)
            self._cast[number, public] = Persona(self.dice, self._language, home, female, identity, public=public)
        return self._cast[number, public]

    def _figure(self, persona: Persona) -> Pieces:
        """The names of the famous person whom the persona plays, if any."""
        if persona.identity not in self._figures:
            self._figures[persona.identity] = self._draw_figure(persona) if self.dice.chance(_FIGURE_SHARE) else []
        return self._figures[persona.identity]

    def _draw_figure(self, persona: Persona) -> Pieces:
        listed = self._stage.words.get((self._language, FIGURES), [])
        if self._language not in _OWN_SCRIPT and (not listed or self.dice.chance(0.5)):
            listed = self._stage.words.get(("en", FIGURES), listed)
        for _ in range(_MOST_DRAWS if listed else 0):
            given, _, family = self.dice.pick(listed).partition("|")
            parts = [(name.rstrip("."), "FIRSTNAME") for name in given.split()] + [(family.strip(), "SURNAME")]
            pieces = [Piece(text, label, persona.identity) for text, label in parts if text]
            if all(split_of(piece.text) == self._stage.split for piece in pieces):
                return pieces
        return []

    def _figure_name(self, slot: str, figure: Pieces) -> Pieces:
        if slot == "FIRSTNAME":
            return figure[:1]
        if slot == "SURNAME" or (slot == "PERSON" and self.dice.chance(0.4)):
            return figure[-1:]
        return join(" ", ([piece] for piece in figure))

    def _home(self) -> str:
        return draw_home(self.dice, self._language)

    def _worded(self, name: str, value: str) -> str:
        """A slot's value as the text gives it. A transcript says it aloud."""
        return value

    def _draw(self, name: str, persona: Persona) -> str:
        if persona.public and name in WELL_KNOWN and self.dice.chance(WELL_KNOWN[name][0]):
            return self._worded(name, WELL_KNOWN[name][1](persona))
        maker = PERSONAL.get(name) or HARMLESS.get(name)
        listed = self._stage.words.get((self._language, name)) or self._stage.words.get((ANY_LANGUAGE, name), [])
        if maker and not (listed and self.dice.chance(_LIST_SHARE)):
            return self._worded(name, maker(persona))
        return self._worded(name, SHAPE.sub(lambda shape: self.dice.shape(shape[1]), self.dice.pick(listed)))

    def _in_split(self, draw: Callable[[], str]) -> str:
        for _ in range(_MOST_DRAWS):
            value = draw()
            if value and split_of(value) == self._stage.split:
                return value
        raise NoValueError

    def _personal(self, label: str, persona: Persona) -> Piece:
        if label not in persona.values:
            persona.values[label] = self._in_split(lambda: self._draw(label, persona))
        return Piece(persona.values[label], label, persona.identity if label in ("FIRSTNAME", "SURNAME") else 0)

    def _composite(self, name: str, persona: Persona) -> Pieces:
        match name:
            case "FULLNAME":
                return self._full_name(persona)
            case "PERSON":
                return self._any_name(persona)
            case "STREETADDRESS":
                layout = places.street_layout(persona)
            case _:
                layout = places.address_layout(persona, "\n" if name == "ADDRESSBLOCK" else ", ")
        return [self._address_part(part, persona) for part in layout]

    def _address_part(self, part: str, persona: Persona) -> Piece:
        if part in places.ADDRESS_PARTS:
            label, maker = places.ADDRESS_PARTS[part]
            return Piece(self._in_split(lambda: self._worded(label, maker(persona))), label)
        return self._personal(part, persona) if part in PERSONAL else Piece(part)

    def _extra_name(self, persona: Persona, draw: Callable[[], str]) -> Pieces:
        return [Piece(self._in_split(draw), "FIRSTNAME", persona.identity)]

    def _initial(self, persona: Persona) -> Pieces:
        return concat(self._extra_name(persona, lambda: self.dice.pick(UPPER)), self.dice.one_of(". ", ". ", " "))

    def _full_name(self, persona: Persona) -> Pieces:
        middle: Pieces = []
        if self.dice.chance(0.09):
            middle = self._initial(persona)
        elif self.dice.chance(0.04):
            middle = concat(self._extra_name(persona, lambda: names.given_name(persona)), " ")
        return concat([self._personal("FIRSTNAME", persona)], " ", middle, [self._personal("SURNAME", persona)])

    def _any_name(self, persona: Persona) -> Pieces:
        form = self.dice.weighted({"first": 38, "full": 35, "last": 12, "titled": 9, "formal": 4, "initial": 2})
        if form == "first":
            return [self._personal("FIRSTNAME", persona)]
        name = self._full_name(persona) if form in ("full", "formal") else [self._personal("SURNAME", persona)]
        if form in ("titled", "formal"):
            return concat(names.title(persona), " ", name)
        return concat(self._initial(persona), name) if form == "initial" else name
