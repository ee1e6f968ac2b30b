"""Companies, places and web pages that anyone may talk about."""

from piicrf.synth.values.harmless import ordinary_word
from piicrf.synth.values.names import slug
from piicrf.synth.values.persona import Maker, Persona


def web_page(persona: Persona) -> str:
    dice = persona.dice
    address = dice.word("public_pages").format(
        package=slug(dice.word("packages")),
        word=ordinary_word(dice),
        noun=dice.word("code_nouns"),
        Term=dice.word("terms").replace(" ", "_"),
        number=dice.shape("%##", "%###", "%######"),
        language=persona.language,
    )
    return dice.one_of("https://", "https://", "https://", "https://", "") + address


# What a public slot often draws in place of its usual value.
WELL_KNOWN: dict[str, tuple[float, Maker]] = {
    "URL": (0.85, web_page),
    "COMPANYNAME": (0.6, lambda persona: persona.in_language("known_company")),
    "CITY": (0.5, lambda persona: persona.in_language("world_city")),
}
