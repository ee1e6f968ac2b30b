"""A provider on loopback that repeats the last plain text: as an answer, and as a tool call if there are tools."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


def pieces(text):
    """Short enough to cut every placeholder."""
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def completions(text, arguments):
    call = {"id": "call_1", "type": "function", "function": {"name": "send", "arguments": arguments}}
    head, finish = {"id": "c", "created": 1, "model": "m"}, "tool_calls" if arguments else "stop"
    message = {"role": "assistant", "content": text, **({"tool_calls": [call]} if arguments else {})}
    whole = {
        **head,
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces(text))]
    if arguments:
        deltas.append({"tool_calls": [{"index": 0, **call, "function": {"name": "send", "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces(arguments)]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return whole, [{**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **each}]} for each in choices]


def responses(text, arguments):
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "send", "arguments": arguments}
    whole = {"id": "r", "object": "response", "status": "completed", "output": [message, call][: 1 + bool(arguments)]}
    first, second = {"output_index": 0, "content_index": 0, "item_id": "msg_1"}, {"output_index": 1, "item_id": "fc_1"}
    events = [
        ("created", {"response": {**whole, "status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": {**message, "content": []}}),
        ("content_part.added", {**first, "part": {**part, "text": ""}}),
        *(("output_text.delta", {**first, "delta": piece, "logprobs": []}) for piece in pieces(text)),
        ("output_text.done", {**first, "text": text, "logprobs": []}),
        ("content_part.done", {**first, "part": part}),
        ("output_item.done", {"output_index": 0, "item": message}),
    ]
    if arguments:
        events += [
            ("output_item.added", {"output_index": 1, "item": {**call, "arguments": ""}}),
            *(("function_call_arguments.delta", {**second, "delta": piece}) for piece in pieces(arguments)),
            ("function_call_arguments.done", {**second, "arguments": arguments}),
            ("output_item.done", {"output_index": 1, "item": call}),
        ]
    events.append(("completed", {"response": whole}))
    numbers = count()
    return whole, [{"type": f"response.{kind}", **event, "sequence_number": next(numbers)} for kind, event in events]


def messages(text, arguments):
    thinking = {"type": "thinking", "thinking": text, "signature": "signed"}
    blocks = [(thinking, {"thinking": ""}, "thinking_delta", "thinking", text)]
    blocks.append(({"type": "text", "text": text}, {"text": ""}, "text_delta", "text", text))
    if arguments:
        call = {"type": "tool_use", "id": "toolu_1", "name": "send", "input": json.loads(arguments)}
        blocks.append((call, {"input": {}}, "input_json_delta", "partial_json", arguments))
    usage, stop = {"input_tokens": 1, "output_tokens": 1}, {"stop_reason": "tool_use" if arguments else "end_turn"}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    events = [{"type": "message_start", "message": {**head, "content": []}}, {"type": "ping"}]
    for index, (block, empty, kind, field, content) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
        for piece in pieces(content):
            events.append({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: piece}})
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return {**head, **stop, "content": [block for block, *_ in blocks]}, events


CHATS = {"/v1/chat/completions": completions, "/v1/responses": responses, "/v1/messages": messages}
OTHERS = {
    "/v1/embeddings": {"object": "list", "data": [{"object": "embedding", "index": 0, "embedding": [0.5]}]},
    "/v1/messages/count_tokens": {"input_tokens": 7},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, path = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.path.partition("?")[0]
        self.server.received.append((request, self.headers))
        whole, events = OTHERS.get(path), []
        if path in CHATS:
            turns = request.get("messages") or request["input"]
            text = [turn["content"] for turn in turns if isinstance(turn.get("content"), str)]
            whole, events = CHATS[path](text[-1], json.dumps({"note": text[-1]}) if request.get("tools") else "")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        if not request.get("stream"):
            self.wfile.write(json.dumps(whole).encode())
            return
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if path == "/v1/chat/completions":
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


@contextmanager
def mock_provider():
    """Its `received` lists each request's JSON and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
