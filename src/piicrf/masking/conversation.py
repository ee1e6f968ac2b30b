"""The one way from a text to its placeholders. Every redaction is a conversation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol, Unpack

from piicrf.errors import PiicrfError
from piicrf.masking.cache import Cache, scope_of
from piicrf.masking.masker import Masker
from piicrf.policy.selection import Options, Selection
from piicrf.spans import Entity

ROLES = ("system", "developer", "user", "assistant", "tool")


@dataclass(frozen=True)
class Redaction:
    text: str
    mapping: dict[str, str]  # placeholder -> original value


class Detecting(Protocol):
    """What a conversation needs of a `Detector`."""

    def selection(self, **options: Unpack[Options]) -> Selection: ...

    def entities(self, text: str, selection: Selection) -> list[Entity]: ...


class Conversation:
    """Masks the turns of a chat, in order. An instance is for one thread at a time.

        conversation = Conversation(detector)
        conversation.redact("Write to marta.okonkwo@gmail.com")  # "Write to [EMAIL_1]"
        restore("I wrote to [EMAIL_1].", conversation.mapping)

    A value found in one turn is masked in all later ones, and a turn's masked form depends only on the turns up to
    it. A server needs no state between requests: it masks each request's whole history in a new conversation.

    - `key`: a secret from which placeholders such as [EMAIL_5f0c93ab] are derived, in place of numbers.
    - `exact`: for a model that copies text into code or files. No placeholder hides a character that may need escaping.
    - `cache`: spares the model the texts that it has seen before from the same `caller`, such as a credential.
    - The other options take the place of the detector's own.
    """

    def __init__(
        self,
        detector: Detecting,
        *,
        key: bytes | None = None,
        exact: bool = False,
        cache: Cache | None = None,
        caller: str = "",
        **options: Unpack[Options],
    ) -> None:
        self._detector, self._selection = detector, detector.selection(**options)
        self._masker = Masker(self._selection, key, exact)
        self._cache, self._scope = cache, scope_of(detector, self._selection, caller) if cache else None

    @property
    def mapping(self) -> dict[str, str]:
        """The value of each placeholder so far."""
        return dict(self._masker.mapping)

    def redact(self, text: str, *, answer: bool = False) -> str:
        """Mask the next turn. Say `answer=True` if the language model wrote it, so that it gets its own words back."""
        return self.redact_turn([text], answer=answer)[0]

    def redact_turn(self, texts: Sequence[str], *, answer: bool = False) -> list[str]:
        """Mask a turn of several texts. A value found in one is masked in all. An error changes nothing."""
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise PiicrfError("a turn's texts must be a list of strings")
        found = [self._entities(text) for text in texts]
        return self._masker.mask(texts, found, answer)

    def redact_messages(self, messages: Iterable[Mapping[str, str]]) -> list[dict[str, str]]:
        """Mask a list of {"role", "content"}. All that lies between two answers of the model is one turn."""
        messages = list(messages)
        _check_messages(messages)
        masked = []
        for answer, turn in groupby(messages, lambda message: message["role"] == "assistant"):
            masked += self.redact_turn([message["content"] for message in turn], answer=answer)
        return [{"role": message["role"], "content": text} for message, text in zip(messages, masked, strict=True)]

    def _entities(self, text: str) -> list[Entity]:
        def detect(text: str) -> list[Entity]:
            return self._detector.entities(text, self._selection)

        return self._cache._through(self._scope, text, detect) if self._cache else detect(text)


def _check_messages(messages: Sequence[Mapping[str, str]]) -> None:
    """Other fields are refused, since they would pass unread."""
    for index, message in enumerate(messages):
        plain = isinstance(message, Mapping) and message.keys() == {"role", "content"}
        if not plain or not isinstance(message["content"], str):
            raise PiicrfError(
                f"messages[{index}] must have only a role, and a string as its content; "
                "for parts and tool calls, use redact_turn or the gateway"
            )
        if message["role"] not in ROLES:  # it is not searched, so it must not be a speaker's name
            raise PiicrfError(f"messages[{index}] must have one of these roles: {', '.join(ROLES)}")
