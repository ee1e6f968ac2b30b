"""Run deploy/litellm.yaml, exactly, in the whole LiteLLM proxy. Exits with 1 on a failure.

python bench/checks/litellm_proxy.py --litellm /path/to/its/own/venv/bin/litellm --bundle build/bundle

This script starts the sidecar, the proxy and a mock provider, all on loopback. Port 8471 must be free.
"""

import argparse
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from piicrf.errors import PiicrfError

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "bench/speed"))

from sidecar import serving  # noqa: E402

KEY = f"sk-{secrets.token_hex(24)}"
# Without these, LiteLLM downloads its price list and other files as it starts.
OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
IN_SYSTEM, IN_CALL, IN_RESULT, IN_QUESTION = PLANTED = [
    f"{name}@example.org" for name in ("ines.varga", "tomas.brandt", "noor.haddad", "petra.lindqvist")
]
CALL = {"name": "find_customer", "arguments": json.dumps({"email": IN_CALL})}
MESSAGES = [
    {"role": "system", "content": f"You work for {IN_SYSTEM} today."},
    {"role": "user", "content": "Look up the customer."},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": CALL}]},
    {"role": "tool", "tool_call_id": "call_1", "content": f"Her new email is {IN_RESULT} now."},
    {"role": "user", "content": f"Please write to {IN_QUESTION} about it."},
]


class Provider(BaseHTTPRequestHandler):
    """Keeps each request, and answers with its last message, in pieces that cut placeholders if it streams."""

    received: list[str] = []

    def do_POST(self) -> None:
        self.received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        request = json.loads(self.received[-1])
        text = request["messages"][-1]["content"]

        def answer(**choice: object) -> str:
            return json.dumps({"id": "1", "created": 1, "model": request["model"], "choices": [{"index": 0, **choice}]})

        if request.get("stream"):
            events = [answer(delta={"content": text[at : at + 5]}) for at in range(0, len(text), 5)]
            body = "".join(f"data: {each}\n\n" for each in [*events, answer(delta={}, finish_reason="stop"), "[DONE]"])
        else:
            body = answer(message={"role": "assistant", "content": text}, finish_reason="stop")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: Any) -> None:
        pass


def call(address: str, path: str, body: object = None) -> tuple[int, str]:
    with closing(HTTPConnection(address, timeout=120)) as connection:
        headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@contextmanager
def proxy(program: Path, settings: str, provider_port: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        Path(scratch, "config.yaml").write_text(settings)
        environment = {f"LITELLM_LOCAL_{name}": "True" for name in OFFLINE} | {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "LITELLM_MASTER_KEY": KEY,
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{provider_port}/v1",
        }
        command = [str(program), "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(
            [*command, "--telemetry", "False"], cwd=scratch, env=environment, stdout=log, stderr=log
        ) as process:
            try:
                while process.poll() is None:
                    with suppress(ConnectionError):
                        call(f"127.0.0.1:{port}", "/health/liveliness")
                        break
                    time.sleep(0.5)
                else:
                    raise PiicrfError(f"LiteLLM did not start:\n{Path(log.name).read_text()[-2000:]}")
                yield f"127.0.0.1:{port}"
            finally:
                process.terminate()


def ask(address: str, model: str, stream: bool) -> str | None:
    """The answer's text, or None if the request was refused."""
    Provider.received.clear()
    status, body = call(address, "/v1/chat/completions", {"model": model, "messages": MESSAGES, "stream": stream})
    if status != 200:
        return None
    answers = re.findall(r"^data: (\{.*)", body, re.MULTILINE) if stream else [body]
    choices = [choice for answer in answers for choice in json.loads(answer)["choices"]]
    return "".join(choice["delta" if stream else "message"].get("content") or "" for choice in choices)


def checks(arguments: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    settings = arguments.settings.read_text(encoding="utf-8")
    (model,) = re.findall(r"model_name: (\S+)", settings)
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        Thread(target=provider.serve_forever, daemon=True).start()
        with proxy(arguments.litellm.absolute(), settings, provider.server_port) as address:
            with serving(arguments.sidecar, arguments.bundle, ["--listen", "127.0.0.1:8471"]) as sidecar:
                supported = json.loads(call(sidecar.address, "/supportedentities")[1])
                yield "the settings list every entity", sorted(re.findall(r"(\w+): MASK", settings)) == supported
                for stream, how in ((False, "whole"), (True, "streamed")):
                    answer, sent = ask(address, model, stream), "".join(Provider.received)
                    yield f"{how}: the provider gets the earlier tool call", "find_customer" in sent
                    yield f"{how}: no value reaches the provider", not any(value in sent for value in PLANTED)
                    yield f"{how}: the answer is restored", answer == MESSAGES[-1]["content"]
            yield "without the sidecar, nothing is sent", ask(address, model, False) is None and not Provider.received


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--litellm", type=Path, required=True, help="LiteLLM's program, installed with its proxy")
    parser.add_argument("--bundle", type=Path, default=ROOT / "build/bundle")
    parser.add_argument("--sidecar", type=Path, default=ROOT / "build/piicrf-sidecar")
    parser.add_argument("--settings", type=Path, default=ROOT / "deploy/litellm.yaml")
    try:
        results = dict(checks(parser.parse_args()))
    except (PiicrfError, OSError) as error:
        sys.exit(str(error))
    print(*(f"{'ok' if passed else 'FAILED'}: {what}" for what, passed in results.items()), sep="\n")
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
