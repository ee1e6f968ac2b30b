"""Wraps messages as a chat API or a chat log does."""

from piicrf.synth.dice import Dice
from piicrf.synth.record_formats import double_quoted
from piicrf.synth.segments import Segments, concat, join

_SYSTEM_PROMPTS = ("You are a helpful assistant.", "Answer briefly.", "You are a support agent. Be polite.")
_MODELS = ("gpt-4o-mini", "claude-sonnet-4-5", "llama-3.1-8b-instruct", "gemini-2.5-flash", "mistral-large-latest")
_SPEAKERS = (
    ("User: ", "Assistant: "),
    ("Human: ", "AI: "),
    ("Customer: ", "Agent: "),
    ("### User\n", "### Assistant\n"),
)


def as_conversation(dice: Dice, messages: list[Segments]) -> Segments:
    """The user and the assistant take turns."""
    if dice.chance(0.3):
        speakers = dice.pick(_SPEAKERS)
        return join("\n", (concat(speakers[turn % 2], message) for turn, message in enumerate(messages)))
    turns = [(("user", "assistant")[turn % 2], message) for turn, message in enumerate(messages)]
    if dice.chance(0.3):
        turns.insert(0, ("system", concat(dice.pick(_SYSTEM_PROMPTS))))
    opening, closing = dice.weighted({("", ""): 4, ('[{"type": "text", "text": ', "}]"): 1})
    objects = (
        concat(f'{{"role": "{role}", "content": {opening}', double_quoted(text), closing, "}") for role, text in turns
    )
    body = concat("[", join(dice.one_of(", ", ",\n  "), objects), "]")
    return concat(f'{{"model": "{dice.pick(_MODELS)}", "messages": ', body, "}") if dice.chance(0.5) else body
