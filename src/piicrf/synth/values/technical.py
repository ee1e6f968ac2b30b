"""Harmless values of terminals and repositories. No type covers IP and MAC addresses, so they are among them."""

import re

from piicrf.synth.dice import HEX, Dice
from piicrf.synth.values.harmless import HARMLESS
from piicrf.synth.values.persona import Maker, Persona


def _ip_address(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.1):
        return dice.one_of("fe80::", "2001:db8::") + ":".join(dice.string(HEX, 4) for _ in range(dice.between(1, 4)))
    network = dice.one_of("10.0", "192.168", "172.17", f"{dice.between(11, 223)}.{dice.between(0, 255)}")
    return f"{network}.{dice.between(0, 255)}.{dice.between(1, 254)}"


def _log_date(persona: Persona) -> str:
    dice = persona.dice
    return (
        f"{persona.in_language('months')[:3]} {dice.between(1, 28)} {dice.between(0, 23):02}:{dice.between(0, 59):02}"
    )


def _git_date(persona: Persona) -> str:
    rest = persona.dice.shape(":2# 202# +0%00", ":4# 201# -0%00")
    return f"{persona.in_language('weekday')[:3]} {_log_date(persona)}{rest}"


def _dashed(dice: Dice) -> str:
    return f"{dice.word('code_nouns')}-{dice.word('code_nouns')}"


def _from_list(name: str) -> Maker:
    """An entry of a word list, in which `<slot>` stands for a harmless value."""

    def make(persona: Persona) -> str:
        makers = HARMLESS | TECHNICAL

        def value(slot: re.Match[str]) -> str:
            return persona.dice.word("code_nouns") if slot[1] == "noun" else makers[slot[1]](persona)

        return re.sub(r"<(\w+)>", value, persona.dice.word(name))

    return make


# Only the generator's own tables use these slots, so their names stay free for a user's word lists.
TECHNICAL: dict[str, Maker] = {
    "ip": _ip_address,
    "mac": lambda persona: ":".join(persona.dice.string(HEX, 2) for _ in range(6)),
    "sha": lambda persona: persona.dice.string(HEX, 40),
    "logdate": _log_date,
    "gitdate": _git_date,
    "host": lambda persona: persona.dice.word("code_nouns") + persona.dice.shape("", "-0%", "-prod", "%", "-dev-%"),
    "branch": lambda persona: persona.dice.one_of("feature/", "fix/", "release/", "") + _dashed(persona.dice),
    "document": lambda persona: persona.local("plain_file"),
    "change": _from_list("changes"),
    "command": _from_list("commands"),
    "codeline": _from_list("code_lines"),
}
