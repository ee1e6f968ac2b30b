"""What a key or a column's name says of its values. Only the plainest names are here; the model reads the rest."""

import re
from collections.abc import Mapping
from functools import lru_cache

from piicrf.redact_files.parts import KeyPath

_MAX_KEY_LENGTH = 64
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])")

_NAME = r"[^\W\d_][^\d@/_\n]{0,59}"
_NUMBER = r"(?=.*\d).{4,40}"
# A type, how its keys end, and what its values look like.
_PERSONAL = [
    (label, re.compile(rf"(?:^|_)(?:{key})(?:_?(?:number|num|no|nr))?(?:_(?:\d+|value|str|raw))?$"), re.compile(value))
    for label, key, value in (
        (
            "DATEOFBIRTH",
            "(?:dob|d_o_b|birth_?(?:date|day|dt)|date_?(?:of_?)?birth|born)(?:_(?:on|date|year|month|day))?"
            "|birth_?(?:year|month)|geburts(?:datum|tag)|geboortedatum"
            "|date_de_naissance|fecha_(?:de_)?nacimiento|data_d[ei]_nasci(?:mento|ta)|fødselsdato|data_urodzenia",
            r"(?=.*\d).{1,40}",
        ),
        (
            "FIRSTNAME",
            "(?:first|given|middle)_?names?|name_first|fname|forename|vorname|pr[eé]nom|voornaam|fornavn",
            _NAME,
        ),
        (
            "SURNAME",
            "(?:last|family|maiden)_?name|name_last|lname|surname|nachname|apellidos?|achternaam|efternavn",
            _NAME,
        ),
        ("EMAIL", "e?_?mails?(?:_?address)?", r"[^\s@]{1,99}@[^\s@]{1,199}"),
        (
            "PHONENUMBER",
            "(?:tele|cell)?phones?|mobile|tel|fax|msisdn|tel[eé]fono?|téléphone",
            r"(?=(?:\D*\d){6})[\d\W]{6,30}(?:(?i:x|ext\.?) ?\d{1,6})?",
        ),
        ("SSN", "ssn|social_security", _NUMBER),
        ("CREDITCARDNUMBER", "(?:credit|debit)_?card|card|cc", r"'?\d(?:[ -]?\d){11,18}(?:\.0)?"),
        ("IBAN", "iban", _NUMBER),
        ("PASSPORTID", "passport(?:_id)?", _NUMBER),
        ("DRIVERLICENSENUM", "driv(?:er_?s?|ing)_licen[cs]e", _NUMBER),
        ("NATIONALID", "national_id", _NUMBER),
        ("TAXNUM", "tax_id|tax(?=_n)", _NUMBER),
        ("ZIP", "zip(?:_?code)?|post(?:al)?_?code|plz", r"(?=.*\d)[A-Za-z\d -]{3,10}"),
        ("PASSWORD", "password|passwd|passphrase", r"(?![$<{*]).{1,200}"),
    )
]
_BIRTH = re.compile("birth|born|dob")
# A date under one of these words is an event's, and a short number under a key that ends so is a thing's.
_EVENT = re.compile(
    r"^date$|_at$|(?:^|_)(?:time|timestamp|ts|created?|updated?|modified|order(?:ed)?|ship(?:ped|ping)?|deliver(?:y|ed)"
    r"|invoice|due|paid|payment|purchased?|transaction|start|end|expir(?:y|es|ation)|published|signup|registered"
    r"|joined|hired?|login|seen|visit|sent|received)(?:_|$)"
)
_QUANTITY = re.compile(
    r"^id$|(?:^|_)(?:index|price|amount|total|cost|quantity|qty|count|tokens|score|rating|size|weight|version|port"
    r"|(?:order|invoice|item|product)_(?:id|no|number))$"
)
_PROSE = ("content", "text", "prompt", "completion")
_VAGUE = ("name", "number", "date", "value", "id", "first", "last", "code", "year", "month", "day")
_COMMON = re.compile(
    r"(?:^|_)(?:name|number|date|value|id|code|type|status|notes?|comments?|description|title|text|address|street|city"
    r"|state|country|company|customer|user|username|product|category|age|gender|url)$"
)
_BLANK = re.compile(r"(?i)\W*(?:n/?a|nan|nat|null|nil|none|unknown|tbd|true|false|redacted)?\W*|\[[\w.-]+_\d+\]")
_DATA_KEY = re.compile(r"@|(?:\d[ .:()-]{0,2}){6}|^[^\W\da-z_][^\W\dA-Z_]+,? [^\W\da-z_][^\W\d_]")

_ROLES = ("system", "developer", "user", "assistant", "tool", "function", "model", "human", "gpt", "ai", "bot")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}")
_STRUCTURE = {
    key: re.compile(value)
    for keys, value in (
        (("role", "from", "speaker", "sender", "author"), f"(?i){'|'.join(_ROLES)}"),
        (("type", "object", "finish_reason", "stop_reason", "required"), r"[a-z][a-z_.]{0,40}"),
        (("model",), r"(?=.*[\d-])[A-Za-z][\w.:-]{0,80}"),
        (("id", "tool_call_id", "tool_use_id", "call_id"), r"(?:call|toolu|msg|chatcmpl|resp|fc)[_-][\w-]{1,80}"),
    )
    for key in keys
}
_MEDIA = re.compile(r"data:(?:image|audio|video)/[\w.+-]+;base64,[A-Za-z0-9+/=]*")


@lru_cache(maxsize=4096)
def _plain(key: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _WORD_START.sub("_", re.sub(r"[(\[].*", "", key) or key))).lower()


def plain(key: str) -> str:
    """`birthDate`, `Birth Date` and `BIRTH-DATE (ISO)` are all `birth_date`."""
    return _plain(key.strip()[-_MAX_KEY_LENGTH:])


def context_of(path: KeyPath) -> str:
    """The key that the model reads before a value. Prose, and a column without a name, have none."""
    key = path[-1] if path else ""
    if key in _PROSE or key.isdecimal():
        return ""
    return f"{path[-2]}_{key}".strip("_") if key in _VAGUE and len(path) > 1 else key


def is_prose(path: KeyPath) -> bool:
    return not path or not path[-1] or path[-1] in _PROSE


def is_blank(value: str) -> bool:
    """Whether the value stands for no value."""
    return _BLANK.fullmatch(value[:100]) is not None


@lru_cache(maxsize=4096)
def _named_types(key: str) -> list[tuple[str, re.Pattern[str]]]:
    return [(label, value) for label, ending, value in _PERSONAL if ending.search(key)]


def named_type(path: KeyPath, value: str) -> str | None:
    """The type that the key names, if the value could be one."""
    fitting = (label for label, shape in _named_types(context_of(path)) if len(value) < 300 and shape.fullmatch(value))
    return None if is_blank(value) else next(fitting, None)


@lru_cache(maxsize=4096)
def is_impersonal(path: KeyPath, *, dates: bool) -> bool:
    """Whether the key says that its dates, or else its short numbers, are not about a person."""
    key, words = context_of(path), _EVENT if dates else _QUANTITY
    return any(map(words.search, (key, *path[-1:]))) and not _BIRTH.search(key) and not _named_types(key)


def is_known(key: str) -> bool:
    """Whether the text is surely the name of a field."""
    name = plain(key)
    is_short = name.count("_") < 4 and "@" not in key and sum(map(str.isdecimal, key)) < 3
    return is_short and bool(_named_types(name) or any(words.search(name) for words in (_EVENT, _QUANTITY, _COMMON)))


def may_be_data(key: str) -> bool:
    """Whether a key could be an address, a long number or a full name, as in a map of people."""
    return _DATA_KEY.search(key) is not None and not is_known(key)


def is_structure(path: KeyPath, value: str) -> bool:
    """Whether the value is a part of a chat format, or a picture or a sound."""
    shape = _STRUCTURE.get(path[-1]) if path else None
    return bool((shape and shape.fullmatch(value)) or _MEDIA.fullmatch(value))


def is_message(members: Mapping[str, str]) -> bool:
    """Whether an object with these strings is one turn of a conversation."""
    return any(members.get(key, "").lower() in _ROLES for key in ("role", "from", "speaker", "sender", "author"))


def names_a_tool(path: KeyPath, members: Mapping[str, str]) -> bool:
    """Whether the `name` of the object at `path` is a tool's, and not a person's."""
    return _IDENTIFIER.fullmatch(members.get("name", "")) is not None and (
        path[-1:] in (("function",), ("function_call",), ("functions",), ("tools",))
        or members.get("role") in ("tool", "function")
        or members.get("type") in ("tool_use", "function", "function_call")
    )
