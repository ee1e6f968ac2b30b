"""A provider on loopback whose model follows a script. It speaks Anthropic's Messages and OpenAI's Responses."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

Json = dict[str, Any]
_numbers = count(1)


@dataclass
class Answer:
    """A text, or with `tool` a call whose input is an object, or a string for a tool that takes free text."""

    content: str | Json
    tool: str = ""
    namespace: str = ""
    tokens: int = 100  # what the request is said to have used; a large number makes an agent compact
    encrypted_compaction: bool = False


def texts(value: Any) -> Iterator[str]:
    """Each text that a model would read in a request, or in a part of one."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, dict):
        for key in ("messages", "input", "content", "output", "text", "encrypted_content"):
            yield from texts(value.get(key))


def pieces(text: str) -> list[str]:
    """Short enough to cut every placeholder."""
    return [text[at : at + 5] for at in range(0, len(text), 5)]


def message_events(answer: Answer, model: str) -> list[Json]:
    number, usage = next(_numbers), {"input_tokens": answer.tokens, "output_tokens": 1}
    block: Json = {"type": "text", "text": ""}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces(str(answer.content))]
    if answer.tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.tool, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(json.dumps(answer.content))]
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if answer.tool else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def response_events(answer: Answer) -> list[Json]:
    number = next(_numbers)
    text = answer.content if isinstance(answer.content, str) else json.dumps(answer.content)
    call = {"call_id": f"call_{number}", "name": answer.tool, "namespace": answer.namespace or None}
    item: Json
    if answer.encrypted_compaction:
        item, kind, text = {"type": "compaction", "id": f"cmp_{number}", "encrypted_content": text}, "", ""
    elif not answer.tool:
        parts = [{"type": "output_text", "text": text, "annotations": []}]
        item, kind = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": parts}, "output_text"
    elif isinstance(answer.content, str):
        item, kind = (
            {"type": "custom_tool_call", "id": f"ctc_{number}", **call, "input": text},
            "custom_tool_call_input",
        )
    else:
        item, kind = (
            {"type": "function_call", "id": f"fc_{number}", **call, "arguments": text},
            "function_call_arguments",
        )
    empty = {key: type(item[key])() for key in ("content", "input", "arguments") if key in item}
    usage = {"input_tokens": answer.tokens, "output_tokens": 1, "total_tokens": answer.tokens + 1}
    place = {"output_index": 0, "item_id": item["id"]}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | empty},
        *({"type": f"response.{kind}.delta", **place, "delta": piece} for piece in pieces(text)),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "output": [item], "usage": usage}},
    ]


class Provider(ThreadingHTTPServer):
    def __init__(self, model: Callable[[Json], Answer]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received: list[str] = []  # each request's headers and body
        self.faults: list[str] = []


class Handler(BaseHTTPRequestHandler):
    server: Provider

    def do_GET(self) -> None:
        self.send_error(426 if self.headers["Upgrade"] else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.received.append(f"{self.path}\n{self.headers}{body}")
        request, path = json.loads(body), self.path.partition("?")[0]
        if path == "/v1/messages/count_tokens":
            self.reply("application/json", '{"input_tokens": 100}')
            return
        try:
            if not request.get("stream"):
                raise LookupError("the agent asked again without a stream")
            answer = self.server.model(request)
        except (LookupError, ValueError, StopIteration) as error:
            self.server.faults.append(f"the script broke off: {error!r}")
            self.send_error(400)
            return
        events = message_events(answer, request["model"]) if path == "/v1/messages" else response_events(answer)
        self.reply("text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))

    def reply(self, content_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def scripted_provider(model: Callable[[Json], Answer]) -> Iterator[Provider]:
    with Provider(model) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
