"""Which keys may be data, and which values are a part of a chat format."""

import re
from collections.abc import Mapping
from functools import lru_cache

from piicrf.policy.column_names import MAX_NAME_LENGTH, KeyPath, is_listed, plain
from piicrf.redact_files.parts import Field, Locator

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
_CHAT_WORDS = {
    *_ROLES, *_STRUCTURE, "messages", "conversations", "content", "parts", "prompt", "completion", "input", "output",
    "instruction", "response", "chosen", "rejected", "tools", "tool_calls", "arguments", "parameters", "metadata",
}  # fmt: skip
_MEDIA = re.compile(r"data:(?:image|audio|video)/[\w.+-]+;base64,[A-Za-z0-9+/=]*")


def key_field(key: str, locate: Locator = int) -> tuple[Field, str]:
    """A key as a value, and the name that it gives to what is under it.

    The model reads a key only if it could be an address, a long number or a full name, as in a map of people.
    """
    is_data = _DATA_KEY.search(key) is not None and not is_usual(key)
    return Field((), key, locate, is_structure=not is_data), "" if is_data else plain(key)


def is_usual(text: str) -> bool:
    """Whether a key or a role is a word that many files have, and so says nothing of a person."""
    return len(text) <= MAX_NAME_LENGTH and _is_usual(text)


@lru_cache(maxsize=4096)
def _is_usual(text: str) -> bool:
    return text.lower() in _CHAT_WORDS or is_listed(text)


def is_structure(path: KeyPath, value: str) -> bool:
    """Whether the value is a part of a chat format."""
    shape = _STRUCTURE.get(path[-1]) if path else None
    return bool(shape and shape.fullmatch(value))


def is_media(value: str) -> bool:
    """Whether the value is a picture or a sound."""
    return _MEDIA.fullmatch(value) is not None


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
