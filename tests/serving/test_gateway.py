"""The gateway between the providers' own clients and a mock provider, all on loopback."""

import json
import re
import subprocess
import sys
import typing
from contextlib import contextmanager
from pathlib import Path

import anthropic
import openai
import pytest
import typing_extensions
from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming
from mock_provider import mock_provider
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

NAME, EMAIL, BADGE = 'Zoë "Zed" Quixby', "zq@example.org", "7005551234"
# The tiny model is left out by --types, so that what is masked does not depend on the CPU.
POLICY = f"""
base = "personal"
[[rule]]
label = "PLANTED"
values = ['{NAME}', '{EMAIL}', '{BADGE}']
"""
# It ends in what may begin a placeholder, so a stream holds that back until its end.
QUESTION = f"Write to {NAME} at {EMAIL},\nnot to [PLANTED_1] or [PLANTED"
RESULT = json.dumps({NAME: {"badge": int(BADGE)}})
FOLLOW_UP = f"Is {BADGE} right?"
SCHEMA = {"type": "object", "properties": {"note": {"type": "string", "description": f"for {EMAIL}"}}}
KEY = "sk-only-for-the-mock"


@pytest.fixture(scope="module")
def provider():
    with mock_provider() as server:
        yield server


@contextmanager
def running(program, bundle, provider, folder, policy, *flags):
    (folder / "policy.toml").write_text(policy, encoding="utf-8")
    command = [program, "gateway", "--bundle", bundle, "--upstream", provider.url, "--listen", "127.0.0.1:0", *flags]
    command += ["--policy", folder / "policy.toml", "--types", "PLANTED"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while '"serving"' not in (line := process.stderr.readline()):
                assert line.startswith("{"), line
            yield "http://" + json.loads(line)["address"]
        finally:
            process.terminate()
        log = process.stderr.read()
    assert process.returncode == 0 and '"route":"/v1/' in log
    assert not any(secret in log for secret in ("Quixby", EMAIL, BADGE, KEY))


@pytest.fixture(scope="module")
def gateway(built_sidecar, bundle, provider, tmp_path_factory):
    with running(built_sidecar, bundle, provider, tmp_path_factory.mktemp("gateway"), POLICY) as address:
        yield address


@pytest.fixture
def sent(provider):
    """The requests that reach the provider. None may hold a planted value, and each must have the client's key."""
    provider.received.clear()
    yield lambda: [request for request, _ in provider.received]
    for request, headers in provider.received:
        assert not any(value in json.dumps(request) + str(headers) for value in ("Quixby", EMAIL, BADGE))
        assert KEY in headers.get("Authorization", "") + headers.get("X-Api-Key", "")


def unkeyed(sent):
    """What the provider got, as JSON, without the part of each placeholder that depends on the key."""
    return re.sub(r"_[0-9a-f]{8}\]", "]", json.dumps(sent))


def openai_client(address):
    return openai.OpenAI(base_url=f"{address}/v1", api_key=KEY, max_retries=0)


def anthropic_client(address):
    return anthropic.Anthropic(base_url=address, api_key=KEY, max_retries=0)


@pytest.mark.parametrize("streamed", [False, True])
def test_chat_completions(gateway, sent, streamed):
    api = openai_client(gateway).chat.completions

    def ask(history):
        tools = [{"type": "function", "function": {"name": "send", "parameters": SCHEMA, "strict": True}}]
        request = {"model": "m", "messages": history, "tools": tools, "user": EMAIL}
        if not streamed:
            return api.create(**request).choices[0].message
        with api.stream(**request) as stream:
            done = [event.content for event in stream if event.type == "content.done"]
            assert done == [history[-1]["content"]]
            return stream.get_final_completion().choices[0].message

    history = [{"role": "system", "content": f"You serve {NAME}."}, {"role": "user", "content": QUESTION}]
    answer = ask(history)
    [call] = answer.tool_calls
    assert answer.content == json.loads(call.function.arguments)["note"] == QUESTION

    function = {"name": call.function.name, "arguments": call.function.arguments}
    calls = [{"id": call.id, "type": "function", "function": function}]
    history.append({"role": "assistant", "content": answer.content, "tool_calls": calls})
    history += [{"role": "tool", "tool_call_id": call.id, "content": RESULT}, {"role": "user", "content": FOLLOW_UP}]
    assert ask(history).content == FOLLOW_UP

    first, second = (request["messages"] for request in sent())
    assert second[:2] == first and second[2]["content"] == first[1]["content"]
    assert second[2]["tool_calls"][0]["function"]["arguments"] == json.dumps({"note": first[1]["content"]})
    assert '{"badge": ' in second[3]["content"] and "[PLANTED]" in unkeyed(second[3])


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_what_the_client_parsed_from_an_answer_is_masked_when_it_comes_back(gateway, sent):
    class Record(openai.BaseModel):
        id: str
        badge: int

    def ask(history):
        api = openai_client(gateway).chat.completions
        return api.parse(model="m", messages=history, response_format=Record).choices[0].message

    history = [{"role": "user", "content": json.dumps({"id": BADGE, "badge": int(BADGE)})}]
    answer = ask(history)
    assert answer.parsed == Record(id=BADGE, badge=int(BADGE))
    ask([*history, answer])
    assert unkeyed(sent()[1]["messages"][1]["parsed"]) == '{"id": "[PLANTED]", "badge": "[PLANTED]"}'


@pytest.mark.parametrize("streamed", [False, True])
def test_responses(gateway, sent, streamed):
    api = openai_client(gateway).responses

    def ask(history):
        tools = [{"type": "function", "name": "send", "parameters": SCHEMA}]
        request = {"model": "m", "instructions": f"You serve {NAME}.", "input": history, "tools": tools}
        if not streamed:
            return api.create(**request)
        events, text = list(api.create(**request, stream=True)), history[-1]["content"]
        assert [event.sequence_number for event in events] == list(range(len(events)))

        def joined(kind, read):
            return "".join(read(event) for event in events if event.type == f"response.{kind}")

        assert joined("output_text.delta", lambda event: event.delta) == text
        assert joined("output_text.done", lambda event: event.text) == text
        assert joined("content_part.done", lambda event: event.part.text) == text
        assert json.loads(joined("function_call_arguments.delta", lambda event: event.delta)) == {"note": text}
        assert json.loads(joined("function_call_arguments.done", lambda event: event.arguments)) == {"note": text}
        assert [event.item for event in events if event.type.endswith("item.done")] == events[-1].response.output
        return events[-1].response

    history = [{"role": "user", "content": QUESTION}]
    answer = ask(history)
    assert answer.output_text == json.loads(answer.output[1].arguments)["note"] == QUESTION

    history += [*answer.output, {"type": "function_call_output", "call_id": "call_1", "output": RESULT}]
    assert ask([*history, {"role": "user", "content": FOLLOW_UP}]).output_text == FOLLOW_UP

    [question], second = (request["input"] for request in sent())
    assert second[0] == question and second[1]["content"][0]["text"] == question["content"]
    assert second[2]["arguments"] == json.dumps({"note": question["content"]})


@pytest.mark.parametrize("streamed", [False, True])
def test_messages(gateway, sent, streamed):
    api = anthropic_client(gateway).messages

    def ask(history):
        request = {"model": "m", "max_tokens": 9, "system": f"You serve {NAME}.", "messages": history}
        request |= {"tools": [{"name": "send", "input_schema": SCHEMA}], "metadata": {"user_id": EMAIL}}
        if not streamed:
            return api.create(**request).content
        with api.stream(**request) as stream:
            assert "".join(stream.text_stream) == history[-1]["content"]
            return stream.get_final_message().content

    history = [{"role": "user", "content": QUESTION}]
    thinking, text, call = answer = ask(history)
    assert text.text == call.input["note"] == QUESTION

    result = {"type": "tool_result", "tool_use_id": call.id, "content": [{"type": "text", "text": RESULT}]}
    history += [{"role": "assistant", "content": answer}, {"role": "user", "content": [result]}]
    assert ask([*history, {"role": "user", "content": FOLLOW_UP}])[1].text == FOLLOW_UP

    [question], second = (request["messages"] for request in sent())
    own = second[1]["content"]
    assert second[0] == question and own[0]["signature"] == "signed"
    assert thinking.thinking == own[0]["thinking"] == own[1]["text"] == own[2]["input"]["note"] == question["content"]


def test_embeddings_and_counting_tokens(gateway, sent):
    assert openai_client(gateway).embeddings.create(model="m", input=[BADGE, EMAIL]).data[0].embedding == [0.5]
    history = [{"role": "user", "content": NAME}]
    assert anthropic_client(gateway).beta.messages.count_tokens(model="m", messages=history).input_tokens == 7
    assert unkeyed(sent()[0]["input"]) == '["[PLANTED]", "[PLANTED]"]' and len(set(sent()[0]["input"])) == 2
    assert "[PLANTED]" in unkeyed(sent()[1]["messages"])


def test_each_client_understands_a_refusal(gateway, sent):
    with pytest.raises(openai.BadRequestError, match="send the whole conversation") as refusal:
        openai_client(gateway).responses.create(model="m", input=NAME, previous_response_id="r")
    assert refusal.value.type == "invalid_request_error"
    with pytest.raises(anthropic.BadRequestError, match="send the whole conversation") as refusal:
        anthropic_client(gateway).beta.messages.create(model="m", max_tokens=9, messages=[], thread={"type": "create"})
    assert refusal.value.body["error"]["type"] == "invalid_request_error"
    assert not sent()


@pytest.mark.parametrize("streamed", [False, True])
def test_each_client_raises_for_a_call_that_was_withheld(gateway, sent, streamed):
    # The mock repeats the last text in its tool call. Only an answer has this placeholder, so it has no value.
    history = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "[PLANTED_5f0c93ab]"}]
    common = {"model": "m", "stream": streamed, "tools": [{"type": "function", "name": "send"}]}
    for ask in (
        lambda: openai_client(gateway).chat.completions.create(messages=history, **common),
        lambda: openai_client(gateway).responses.create(input=history, **common),
        lambda: anthropic_client(gateway).messages.create(messages=history, max_tokens=9, **common),
    ):
        with pytest.raises((openai.APIError, anthropic.APIError), match="cannot be restored"):
            list(ask())
    assert len(sent()) == 3


def fixed_choices(kind, path, seen):
    """Each value that a client's types prescribe, with the fields that lead to it."""
    if typing_extensions.is_typeddict(kind) and (kind, path[-1:]) not in seen:
        seen.add((kind, path[-1:]))
        for field, inner in typing_extensions.get_type_hints(kind).items():
            yield from fixed_choices(inner, (*path, field), seen)
    elif typing.get_origin(kind) is typing.Literal:
        yield from ((path, value) for value in typing.get_args(kind) if isinstance(value, str))
    else:
        for inner in typing.get_args(kind):
            yield from fixed_choices(inner, path, seen)


def test_no_setting_is_masked_even_if_every_word_is(built_sidecar, bundle, provider, sent, tmp_path):
    kinds = CompletionCreateParamsStreaming, ResponseCreateParamsStreaming, MessageCreateParamsStreaming
    choices = {choice for kind in kinds for choice in fixed_choices(kind, (), set())}
    parts = []
    for path, value in sorted({(path[1:] or path, value) for path, value in choices if value != "item_reference"}):
        if {"input", "variables"} & set(path[:-1]):  # inside a message, these hold the user's own keys
            continue
        for key in reversed(path):
            value = {"type": "text", key: value}
        parts.append(value)
    policy = "[[rule]]\nlabel = 'PLANTED'\npattern = '\\w+'"
    with running(built_sidecar, bundle, provider, tmp_path, policy, "--pass-files") as address:
        history = [{"role": "user", "content": parts}, {"role": "user", "content": "auto"}]
        answer = openai_client(address).chat.completions.create(model="m", messages=history)
    [[settings, question]] = (request["messages"] for request in sent())
    assert len(parts) > 300 and [part for part in parts if part not in settings["content"]] == []
    assert len(question["content"]) == len("[PLANTED_12345678]") and answer.choices[0].message.content == "auto"


@pytest.mark.slow
def test_the_benchmark_runs_and_finds_no_wrong_answer(built_sidecar, bundle):
    script = Path(__file__).parents[2] / "bench/speed/gateway.py"
    command = [sys.executable, script, "--quick", "--bundle", bundle, "--sidecar", built_sidecar]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "64 streams | 0 | at most 0 | met |" in result.stdout, result.stderr
