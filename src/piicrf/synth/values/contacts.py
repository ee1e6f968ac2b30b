"""Companies, and the ways to reach someone: user names, e-mail addresses, URLs and phone numbers."""

from piicrf.synth.data_files import word_list
from piicrf.synth.dice import ALPHANUMERIC, Dice
from piicrf.synth.values.harmless import ordinary_word
from piicrf.synth.values.names import account_name, plain_surname, slug
from piicrf.synth.values.persona import Persona


def _coined(dice: Dice) -> str:
    """A made-up word, or two ordinary ones run together."""
    if dice.chance(0.5):
        return dice.word("brand_starts") + dice.word("brand_ends")
    ending = dice.one_of(ordinary_word(dice), ordinary_word(dice).title(), dice.word("brand_ends"), "ify", "ly", "io")
    return ordinary_word(dice).title() + ending


def _brand(dice: Dice) -> str:
    return _coined(dice) if dice.chance(0.5) else dice.word("brand_words")


def company(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.5 if persona.language == "en" else 0.65):
        return dice.fake("en_US" if persona.language == "en" else persona.home, "company")
    trade = dice.word("trades")
    forms = {"trade": 26, "plain": 14, "family": 12, "brand": 20, "known": 16, "partners": 4, "initials": 4, "home": 4}
    match dice.weighted(forms):
        case "plain":
            name = f"{dice.one_of(dice.word('grand_words'), ordinary_word(dice).title())} {ordinary_word(dice).title()}"
            name += f" {trade}"
        case "trade":
            name = f"{_brand(dice)} {trade}"
        case "family":
            name = f"{plain_surname(dice)}{dice.one_of('', '', chr(39) + 's')} {trade}"
        case "brand":
            name = _coined(dice)
        case "partners":
            name = f"{plain_surname(dice)} & {plain_surname(dice)}"
        case "initials":
            name = f"{dice.shape('???', '??', '?&?')} {trade}"
        case "known":
            return dice.word("companies")
        case _:
            return dice.fake(persona.home, "company")
    if not dice.chance(0.28):
        return name
    form = dice.word("legal_forms")
    return f"{name}, {form}" if form in ("Inc.", "LLC", "Ltd.") and dice.chance(0.4) else f"{name} {form}"


def user_name(persona: Persona) -> str:
    dice = persona.dice
    match dice.weighted({"faker": 40, "name": 35, "alias": 25}):
        case "faker":
            return dice.fake("en_US", "user_name")
        case "name":
            return account_name(persona)
    words = [
        slug(dice.word("alias_words")),
        slug(dice.word("alias_words") if dice.chance(0.6) else plain_surname(dice)),
    ]
    alias = "".join(map(str.title, words)) if dice.chance(0.45) else dice.one_of("_", "").join(words)
    return alias + dice.shape("", "", "%#", "%##", "_##", "20##", "_x")


def _domain(persona: Persona) -> str:
    dice = persona.dice
    name = slug(dice.one_of(_brand(dice), plain_surname(dice))) or "example"
    if dice.chance(0.35):
        name += dice.one_of("", "-") + slug(dice.word("trades").split()[-1])
    return f"{name}.{persona.local('ending')}"


def email(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.35 if persona.language == "en" else 0.1):
        return dice.fake("en_US", "email", safe=dice.chance(0.6))
    if dice.chance(0.07):
        return f"{dice.one_of('info', 'support', 'billing', 'hr', 'sales', 'admin', 'no-reply')}@{_domain(persona)}"
    local = account_name(persona) if dice.chance(0.85) else user_name(persona)
    tag = f"+{slug(ordinary_word(dice))}" if dice.chance(0.03) else ""
    host = persona.local("mail_host") if dice.chance(0.5) else _domain(persona)
    if dice.chance(0.02):
        return f"{local}{dice.one_of(' at ', ' [at] ', '(at)')}{host.replace('.', dice.one_of(' dot ', '.'))}"
    return f"{local}{tag}@{host}"


def url(persona: Persona) -> str:
    dice = persona.dice
    word = slug(ordinary_word(dice))
    match dice.weighted({"faker": 35, "path": 35, "bare": 14, "profile": 11, "short": 5}):
        case "faker":
            return dice.fake("en_US", "url")
        case "bare":
            return dice.one_of("www.", "www.", "") + _domain(persona)
        case "profile":
            return dice.one_of("https://", "https://www.", "") + dice.word("profile_pages") + account_name(persona)
        case "short":
            host = dice.one_of("https://t.co/", "http://bit.ly/", "https://youtu.be/")
            return host + dice.string(ALPHANUMERIC, dice.between(6, 10))
    start = dice.one_of("https://", "https://", "https://www.", "http://", "http://www.", "www.", "https://portal.")
    other, number = slug(ordinary_word(dice)), dice.between(1, 9999)
    tail = dice.one_of(
        "", "", "/", f"/{other}", f"-{other}", f"/{number}", ".html", f"/{other}.pdf", f"?id={number}",
        f"?q={other}&page=2", f"#{other}", f"/{other}_{number}.php",
    )  # fmt: skip
    if dice.chance(0.08):
        address = ".".join(str(dice.between(1, 254)) for _ in range(4))
        return f"{dice.one_of('http', 'https', 'ftp')}://{address}{dice.shape('', ':%###')}/{word}{tail}"
    return f"{start}{_domain(persona)}/{word}{tail}"


def phone_number(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.62):
        return dice.fake(persona.home, "phone_number")
    return dice.shape(*word_list("phone_shapes")) + (
        dice.shape(" ext. %##", " x%#", " ext %###") if dice.chance(0.05) else ""
    )
