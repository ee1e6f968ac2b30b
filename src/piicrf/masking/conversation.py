"""Masking the turns of a chat under one numbering."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.masking.cache import Cache, digest
from piicrf.masking.known import KnownValues
from piicrf.masking.redaction import Redactor
from piicrf.policy.policy import BROAD, PERSONAL, Policy
from piicrf.policy.selection import Selection, merge
from piicrf.spans import Entity

MIN_KEY_BYTES = 16
ROLES = ("system", "developer", "user", "assistant", "tool")


class Conversation:
    """Masks the turns of a chat, in order. An instance is for one thread at a time.

        conversation = Conversation(detector, policy="personal")
        conversation.redact("Write to marta.okonkwo@gmail.com")  # "Write to [EMAIL_1]"
        Restorer(conversation.mapping).restore("I wrote to [EMAIL_1].")

    A value found in one turn is masked in all later ones, and a turn's masked form depends only on the turns up to
    it. A server needs no state between requests: it masks each request's whole history in a new conversation.

    - `key`: a secret from which placeholders such as [EMAIL_5f0c93ab] are derived, in place of numbers.
    - `cache`: spares the model the texts that it has seen before from the same `caller`, such as a credential.
    - The other options are those of `Detector.detect`.
    """

    def __init__(
        self,
        detector: Detector,
        *,
        key: bytes | None = None,
        cache: Cache | None = None,
        caller: str = "",
        operating_point: str = "balanced",
        threshold: float | None = None,
        types: Collection[str] | None = None,
        allow: Collection[str] = (),
        repeats: bool = True,
        policy: str | os.PathLike[str] | Policy = BROAD,
    ) -> None:
        if key is not None and (not isinstance(key, bytes) or len(key) < MIN_KEY_BYTES):
            raise PiicrfError(f"the key for placeholders must be bytes, at least {MIN_KEY_BYTES} of them")
        if isinstance(types, str) or isinstance(allow, str):
            raise PiicrfError("types and allow take a list of strings, and not one string")
        policy = Policy.load(policy)
        selection = Selection(
            operating_point, threshold, None if types is None else sorted(types), sorted(allow), repeats, policy
        )
        self._detect: Callable[[str], list[Entity]] = partial(detector.detect, **vars(selection))
        self._cache = cache
        scope = digest(repr((caller, selection)))
        self._scope = detector, policy.name if policy.name in (BROAD, PERSONAL) else policy, scope
        self._turns = Turns(key, selection)

    @property
    def mapping(self) -> dict[str, str]:
        """The value of each placeholder so far. An entry without brackets marks a word that the chat uses itself."""
        return dict(self._turns.redactor.mapping)

    def redact(self, text: str, *, answer: bool = False) -> str:
        """Mask the next turn. Say `answer=True` if the language model wrote it, so that it gets its own words back."""
        return self.redact_turn([text], answer=answer)[0]

    def redact_turn(self, texts: Sequence[str], *, answer: bool = False) -> list[str]:
        """Mask a turn of several texts. A value found in one is masked in all. An error changes nothing."""
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise PiicrfError("a turn's texts must be a list of strings")
        return self._turns.replace(texts, [self._entities(text) for text in texts], answer)

    def redact_messages(self, messages: Iterable[Mapping[str, str]]) -> list[dict[str, str]]:
        """Mask each {"role", "content"} as a turn. Other fields are refused, since they would pass unread."""
        messages = list(messages)
        for index, message in enumerate(messages):
            plain = isinstance(message, Mapping) and message.keys() == {"role", "content"}
            if not plain or not isinstance(message["content"], str):
                raise PiicrfError(
                    f"messages[{index}] must have only a role, and a string as its content; "
                    "for parts and tool calls, use redact_turn or the gateway"
                )
            if message["role"] not in ROLES:  # it is not searched, so it must not be a speaker's name
                raise PiicrfError(f"messages[{index}] must have one of these roles: {', '.join(ROLES)}")
        return [
            {"role": message["role"], "content": self.redact(message["content"], answer=message["role"] == "assistant")}
            for message in messages
        ]

    def _entities(self, text: str) -> list[Entity]:
        return self._detect(text) if self._cache is None else self._cache._through(self._scope, text, self._detect)


class Turns:
    """All of a conversation that comes after detection."""

    def __init__(self, key: bytes | None, selection: Selection) -> None:
        self.redactor = Redactor(key)
        self._known = KnownValues(selection) if selection.repeats else None

    def replace(self, texts: Sequence[str], found: Sequence[Sequence[Entity]], answer: bool) -> list[str]:
        spread = self._known.spread(texts, found, answer) if self._known else found
        spans = []
        for text, entities in zip(texts, spread, strict=True):
            spans.append(merge(text, [*entities, *self.redactor.reserve_literals(text)]))
            position = 0
            for span in spans[-1]:
                self.redactor.reserve_words(text[position : span.start])
                position = span.end
            self.redactor.reserve_words(text[position:])
        if self._known:
            self._known.add(span for entities in spans for span in entities)
        return [self.redactor.redact(text, entities) for text, entities in zip(texts, spans, strict=True)]
