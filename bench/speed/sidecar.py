"""A sidecar started on loopback, and a client that costs little beside it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from machine import Process

from piicrf.errors import PiicrfError

_CONTENT_LENGTH = re.compile(rb"\r\nContent-Length: (\d+)")


class Sidecar:
    def __init__(self, process: Process, log: IO[bytes]) -> None:
        self.process, self._log = process, log
        self.address = self._expect("serving")["address"]

    def _expect(self, message: str) -> dict[str, str]:
        line = b""
        while True:
            ended = self.process.poll() is not None
            line += self._log.readline()
            if line.endswith(b"\n"):
                entry = json.loads(line) if line.startswith(b"{") else {}
                if entry.get("msg") == message:
                    return entry
                if entry.get("level") == "ERROR" and entry["msg"] != "request":
                    raise PiicrfError(f"expected {message!r} from the sidecar, and got {entry}")
                line = b""
            elif ended:
                raise PiicrfError(f"the sidecar ended with status {self.process.returncode}")
            else:
                time.sleep(0.002)

    def reload(self) -> None:
        self.process.send_signal(signal.SIGHUP)
        self._expect("reloaded")


@contextmanager
def serving(program: Path, bundle: Path, flags: Sequence[str] = ()) -> Iterator[Sidecar]:
    """The cache is off unless `flags` size it, since benchmarks repeat their texts.

    The log goes to a file: following a pipe would take CPU from the measurement at every request.
    """
    command = [str(program), "serve", "--bundle", str(bundle), "--listen", "127.0.0.1:0", *flags]
    with NamedTemporaryFile() as written, Path(written.name).open("rb") as log:
        process = subprocess.Popen(command, stderr=written, env=os.environ | {"PIICRF_CACHE_BYTES": "0"})
        try:
            yield Sidecar(process, log)
        except BaseException:
            process.kill()  # it would first finish a long request
            raise
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)
            process.wait()
            log.seek(0)
            sys.stderr.buffer.writelines(line for line in log if not line.startswith(b"{"))  # a failure, or a race
    if process.returncode:  # also how a build with -race reports one
        raise PiicrfError(f"the sidecar ended with status {process.returncode}")


def detection(text: str) -> bytes:
    body = json.dumps({"text": text}, ensure_ascii=False).encode(errors="replace")
    head = (
        b"POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    )
    return head % len(body) + body


class Client:
    """One keep-alive connection. It sends ready-made requests, and reads each answer whole without parsing its JSON."""

    def __init__(self, sidecar: Sidecar) -> None:
        host, _, port = sidecar.address.rpartition(":")
        self.socket = socket.create_connection((host, int(port)))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, request: bytes) -> None:
        self.socket.sendall(request)

    def receive(self) -> None:
        answer = self._more()
        while (body := answer.find(b"\r\n\r\n") + 4) < 4:
            answer += self._more()
        if answer[9:12] != b"200":
            raise PiicrfError(f"the sidecar answered {answer[9:].splitlines()[0].decode()}, so the run is void")
        length = _CONTENT_LENGTH.search(answer, 0, body)
        while len(answer) < body + int(length[1]) if length else not answer.endswith(b"\r\n0\r\n\r\n"):
            answer += self._more()

    def _more(self) -> bytes:
        if not (received := self.socket.recv(1 << 16)):
            raise PiicrfError("the sidecar closed a connection, so the run is void")
        return received

    def close(self) -> None:
        self.socket.close()


def await_ready(sidecar: Sidecar) -> None:
    with closing(Client(sidecar)) as client:
        client.send(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        client.receive()
