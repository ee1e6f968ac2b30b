"""The owner of a set of values: one home country, one gender, one name."""

from collections.abc import Callable
from dataclasses import dataclass, field

from piicrf.synth.dice import Dice

# The Faker locales that people live in, by the language of the text.
HOMES: dict[str, dict[str, float]] = {
    "en": {"en_US": 66, "en_GB": 10, "en_CA": 5, "en_AU": 4, "en_IN": 3, "en_IE": 1},
    "de": {"de_DE": 75, "de_AT": 10, "de_CH": 8},
    "fr": {"fr_FR": 80, "fr_CA": 7, "fr_CH": 5},
    "es": {"es_ES": 70, "es_MX": 22},
    "nl": {"nl_NL": 78, "nl_BE": 14},
    "da": {"da_DK": 92},
}
ABROAD = (
    "en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "nl_NL", "da_DK", "it_IT", "pt_BR", "pt_PT", "sv_SE", "no_NO",
    "fi_FI", "pl_PL", "cs_CZ", "hu_HU", "sl_SI", "en_NZ",
)  # fmt: skip


def draw_home(dice: Dice, language: str) -> str:
    if language not in HOMES or dice.chance(0.2):
        return dice.pick(ABROAD)
    return dice.weighted(HOMES[language])


@dataclass
class Persona:
    """`values` holds what has been drawn so far, by type."""

    dice: Dice
    language: str
    home: str
    female: bool
    identity: int
    values: dict[str, str] = field(default_factory=dict)
    public: bool = False


Maker = Callable[[Persona], str]
