"""Whose a value is: a private person's, or a public figure's, or a place or firm that is just talked about."""

from dataclasses import replace

from piicrf.synth.syntax import PRIVATE, UNKNOWN, Choice, Pattern, Slot, slots_in

NAME_SLOTS = frozenset({"FIRSTNAME", "SURNAME", "FULLNAME", "PERSON"})
PLACE_SLOTS = frozenset({"CITY", "STATE", "COUNTRY"})
# The slots that may take the marker `~`.
PUBLIC_SLOTS = NAME_SLOTS | PLACE_SLOTS | {"COMPANYNAME", "URL", "USERNAME"}

_ADDRESS_SLOTS = frozenset({"STREET", "STREETADDRESS", "ZIP"})
# These built-in English kinds do not use the marker. The first speak of public and private people alike; the others
# speak of private people, but also of places, firms and web pages in general.
_ABOUT_ANYONE = ("chat", "code", "news", "question", "review", "social", "transcript")
_ABOUT_PRIVATE_PEOPLE = ("business", "clinical", "config", "email", "legal", "log", "lookalike", "statement", "ticket")


def with_sure_scopes(pattern: Pattern, kind: str) -> Pattern:
    """A pattern of a built-in English kind, in which only the slots that are surely private still say so."""
    names = {slot.name for slot in slots_in(pattern) if slot.name.isupper()}
    if kind in _ABOUT_ANYONE:
        return _private_only(pattern, PLACE_SLOTS if names & _ADDRESS_SLOTS else frozenset())
    if kind in _ABOUT_PRIVATE_PEOPLE and names <= PLACE_SLOTS | {"COMPANYNAME", "URL"}:
        return _private_only(pattern, frozenset())
    return pattern


def _private_only(pattern: Pattern, names: frozenset[str]) -> Pattern:
    def changed(part: str | Slot | Choice) -> str | Slot | Choice:
        if isinstance(part, Choice):
            return Choice(tuple(_private_only(option, names) for option in part.options))
        if isinstance(part, Slot) and part.scope == PRIVATE and part.name not in names:
            return replace(part, scope=UNKNOWN)
        return part

    return tuple(map(changed, pattern))
