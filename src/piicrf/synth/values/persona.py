"""The owner of a set of values: one home country, one gender, one name."""

from collections.abc import Callable
from dataclasses import dataclass, field

from piicrf.synth import locale_tables
from piicrf.synth.dice import Dice
from piicrf.synth.locale_tables import HOMES, TRANSLITERATED
from piicrf.synth.scripts import OWN_SCRIPT

ABROAD = (
    "en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "nl_NL", "da_DK", "it_IT", "pt_BR", "pt_PT", "sv_SE", "no_NO",
    "fi_FI", "pl_PL", "cs_CZ", "hu_HU", "sl_SI", "en_NZ",
)  # fmt: skip


def draw_home(dice: Dice, language: str, *, public: bool = False) -> str:
    if language in OWN_SCRIPT and dice.chance(0.4 if public else 0.12):
        return f"{language}_{TRANSLITERATED}"
    if language not in HOMES or dice.chance(0.06 if language in OWN_SCRIPT else 0.2):
        return dice.pick(ABROAD)
    return dice.weighted(HOMES[language])


@dataclass
class Persona:
    """`language` is that of the text, and `values` holds what has been drawn so far, by type."""

    dice: Dice
    language: str
    home: str
    female: bool
    identity: int
    values: dict[str, str] = field(default_factory=dict)
    public: bool = False

    @property
    def locale(self) -> str:
        """The home, as Faker knows it."""
        return locale_tables.faker_locale(self.home)

    @property
    def own_script(self) -> bool:
        return self.home[:2] in OWN_SCRIPT

    def has(self, row: str) -> bool:
        return bool(locale_tables.options(self.home, row))

    def local(self, row: str) -> str:
        """A value as the persona's home writes it."""
        return locale_tables.draw(self.dice, self.home, row)

    def in_language(self, row: str) -> str:
        """A value as the text's language writes it."""
        return locale_tables.draw(self.dice, locale_tables.main_home(self.language), row)

    def language_row(self, row: str) -> tuple[str, ...]:
        return locale_tables.options(locale_tables.main_home(self.language), row)


Maker = Callable[[Persona], str]


def tabled(row: str, otherwise: Maker) -> Maker:
    """Draws from the home's table, if that has the row."""
    return lambda persona: persona.local(row) if persona.has(row) else otherwise(persona)
