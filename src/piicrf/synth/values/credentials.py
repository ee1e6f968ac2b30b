"""Passwords and access tokens. They are assembled here, so that no file holds one for a scanner to find."""

import base64
import json

from piicrf.synth.dice import ALPHANUMERIC, DIGITS, HEX, LOWER, UPPER, Dice
from piicrf.synth.values.harmless import ordinary_word
from piicrf.synth.values.names import first_name, slug
from piicrf.synth.values.persona import Persona

_SYMBOLS = "!@#$%^&*()_+"
_LEET = str.maketrans("aeios", "@310$")
_WEAK = ("password", "qwerty", "letmein", "hunter", "admin", "secret", "Welcome", "Passw0rd", "iloveyou", "abc")
_URL_SAFE = ALPHANUMERIC + "-_"
# Prefix, alphabet, the vendor's length.
_VENDOR_KEYS = (
    ("sk-", ALPHANUMERIC, 48), ("sk-proj-", _URL_SAFE, 56), ("sk-ant-api03-", _URL_SAFE, 60),
    ("sk_live_", ALPHANUMERIC, 24), ("sk_test_", ALPHANUMERIC, 24), ("pk_live_", ALPHANUMERIC, 24),
    ("ghp_", ALPHANUMERIC, 36), ("github_pat_", ALPHANUMERIC + "_", 60), ("glpat-", _URL_SAFE, 20),
    ("AKIA", UPPER + "234567", 16), ("AIza", _URL_SAFE, 35), ("xoxb-", ALPHANUMERIC + "-", 40),
    ("hf_", UPPER + LOWER, 34), ("npm_", ALPHANUMERIC, 36), ("SG.", _URL_SAFE + ".", 44), ("ya29.", _URL_SAFE, 50),
    ("whsec_", ALPHANUMERIC, 32), ("tok_", ALPHANUMERIC, 16), ("key-", HEX, 32), ("api_", LOWER + DIGITS, 20),
)  # fmt: skip


def password(persona: Persona) -> str:
    dice = persona.dice
    match dice.weighted({"random": 42, "human": 42, "weak": 8, "phrase": 5, "digits": 3}):
        case "random":
            alphabet = ALPHANUMERIC + (DIGITS + _SYMBOLS * 2 if dice.chance(0.8) else "")
            return dice.string(alphabet, dice.one_of(8, 10, 10, 10, 12, 12, 14, 16))
        case "weak":
            return dice.pick(_WEAK) + dice.shape("123", "1", "%", "##!", "1234", "20##")
        case "phrase":
            return dice.one_of("-", "_", "").join(slug(dice.word("alias_words")) for _ in range(dice.between(3, 4)))
        case "digits":
            return dice.string(DIGITS, dice.between(6, 8))
    word = slug(dice.one_of(dice.word("alias_words"), ordinary_word(dice), first_name(persona))) or "summer"
    word = word.title() if dice.chance(0.7) else word
    if dice.chance(0.4):
        word += dice.one_of("", "", "_", "$", "#", "@") + dice.word("alias_words").title()
    if dice.chance(0.25):
        word = word[0] + word[1:].translate(_LEET)
    return (
        word + dice.one_of("", "", "", "@", "#", "!") + dice.shape("%", "##", "20##", "123") + dice.pick(("", *"!!$#"))
    )


def _web_token(dice: Dice) -> str:
    parts = ({"alg": dice.one_of("HS256", "RS256")}, {"sub": dice.shape("%###")})
    encoded = [base64.urlsafe_b64encode(json.dumps(part, separators=(",", ":")).encode()).decode() for part in parts]
    return ".".join([*(part.rstrip("=") for part in encoded), dice.string(_URL_SAFE, dice.one_of(12, 20, 43))])


def security_token(persona: Persona) -> str:
    dice = persona.dice
    # A random character costs most of a word piece, so long tokens are rare.
    length = dice.between(41, 200) if dice.chance(0.04) else dice.one_of(12, 14, 16, 16, 20, 20, 24, 24, 32, 32, 40)
    match dice.weighted({"vendor": 36, "upper": 17, "mixed": 17, "hex": 15, "base64": 7, "web": 5, "groups": 3}):
        case "vendor":
            prefix, alphabet, full_length = dice.pick(_VENDOR_KEYS)
            length = full_length if dice.chance(0.3) else min(length, full_length)
            return prefix + dice.string(alphabet, length - 1) + dice.pick(DIGITS)
        case "upper":
            return dice.string(UPPER + DIGITS, length)
        case "mixed":
            return dice.string(ALPHANUMERIC, length)
        case "hex":
            return dice.string(HEX, length)
        case "base64":
            return base64.b64encode(dice.random.randbytes(length * 3 // 4 + dice.between(0, 2))).decode()
        case "web":
            return _web_token(dice)
    return dice.shape("****-****-****", "*****-*****-*****-*****")
