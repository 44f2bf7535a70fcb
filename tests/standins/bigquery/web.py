"""A threaded HTTP/1.1 server on loopback that turns each request into one function call."""

import gzip
import json
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def origin(self) -> str:
        """The address that the client used, so that links lead back the same way."""
        return f"http://{self.headers['Host']}"


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, value: Json, status: int = 200) -> Self:
        return cls(status, json.dumps(value).encode())

    def json(self) -> Json:
        value: Json = json.loads(self.body)
        return value


HANG_UP = Response(0)
"""Not an answer: the connection is reset instead."""


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, answer: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        """Tests read the per-project log instead."""

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            # Tests kill their clients on purpose; a request that was cut short is not carried out.
            self.close_connection = True

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionResetError
        return data

    def _chunk(self) -> bytes:
        if not (line := self.rfile.readline()):
            raise ConnectionResetError
        return self._read(int(line.partition(b";")[0], 16) + 2)[:-2]

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            data = b"".join(iter(self._chunk, b""))
        else:
            data = self._read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" else data

    def _reset(self) -> None:
        self.close_connection = True
        # Closing with a linger of zero sends RST. The reader holds the descriptor open until it is closed too.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    def _serve(self) -> None:
        response = self.server.answer(Request(self.command, self.path, self.headers, self._body()))
        if response is HANG_UP:
            self._reset()
            return
        self.send_response(response.status)
        if response.body:
            self.send_header("Content-Type", "application/json; charset=UTF-8")
        self.send_header("Content-Length", str(len(response.body)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve
