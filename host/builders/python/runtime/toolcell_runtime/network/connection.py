"""Plays the server's end of an HTTP/1.1 connection: it reads a library's requests, and has the host make each."""

import errno
import re
from collections.abc import Generator
from http import HTTPStatus

from wit_world.imports.poll import Pollable

from . import exchange, names
from .exchange import Head, NotConnected

#: The stand-in for TLS sends this, and gets it back. What follows is sent as HTTPS, and the host does the encryption.
START_TLS = b"\x16toolcell: start TLS\n"
_REQUEST_LINE = re.compile(r"([!-~]+) (\S+) HTTP/1\.[01]")
_METHOD = re.compile(rb"[A-Za-z_-]*( |\Z)")


class Connection:
    def __init__(self, address: str, port: int) -> None:
        self.address, self.port = address, port
        self.is_tls = False
        self._written, self._unread = bytearray(), bytearray()
        self._awaited: list[Pollable] = []
        self._error: OSError | None = None
        self._steps: Generator[Pollable | bytes | None, None, None] | None = self._serve()

    def write(self, data: bytes) -> None:
        if self._steps is None:
            raise self._error or BrokenPipeError(errno.EPIPE, "Broken pipe")
        self._written += data
        self.is_readable()

    def is_readable(self) -> bool:
        """It takes the exchange as far as it can go without waiting."""
        while self._steps and not self._unread and all(pollable.ready() for pollable in self._awaited):
            self._awaited = []
            try:
                step = next(self._steps)
            except OSError as error:
                self._steps, self._error = None, error
                break
            if step is None:
                return False
            if isinstance(step, bytes):
                self._unread += step
            else:
                self._awaited = [step]
        return bool(self._unread) or self._steps is None

    def pollables(self) -> list[Pollable]:
        return self._awaited

    def read(self, size: int, peeks: bool) -> bytes:
        if self._error and not self._unread:
            raise self._error
        data = bytes(self._unread[:size])
        if not peeks:
            del self._unread[:size]
        return data

    def close(self) -> None:
        steps, self._steps, self._awaited = self._steps, None, []
        if steps:
            steps.close()

    def _serve(self) -> Generator[Pollable | bytes | None, None, None]:
        """Yields what the library is to read, what to wait for, or `None` while it has yet to write more."""
        while True:
            while not self._written:
                yield None
            if self._written == START_TLS and not self.is_tls:
                self.is_tls = True
                yield (yield from self._take(len(START_TLS)))
                continue
            if not _METHOD.match(self._written):
                raise NotConnected(errno.EACCES, "a cell has no raw sockets, and this is no HTTP/1.1 request")
            head = self._parse((yield from self._take_until(b"\r\n\r\n")).decode("latin-1"))
            if head.get("expect").lower() == "100-continue":
                head.headers = [(name, value) for name, value in head.headers if name.lower() != "expect"]
                yield b"HTTP/1.1 100 Continue\r\n\r\n"
            is_chunked = "chunked" in head.get("transfer-encoding").lower()
            body = yield from (self._take_chunks() if is_chunked else self._take(int(head.get("content-length") or 0)))
            yield from _encode_response(head.method, exchange.send(head, body))

    def _parse(self, text: str) -> Head:
        first, *lines = text.split("\r\n")
        request = _REQUEST_LINE.fullmatch(first)
        if not request:
            raise NotConnected(errno.EACCES, "a cell has no raw sockets, and this is no HTTP/1.1 request")
        if not request[2].startswith(("/", "*")):
            raise NotConnected(
                errno.EACCES, "a cell cannot use a proxy of its own; set `proxy` under [outbound] in the config"
            )
        headers = [(name, value.strip()) for name, _, value in (line.partition(":") for line in lines)]
        head = Head(request[1], self.is_tls, "", request[2], headers)
        if head.get("upgrade"):
            raise NotConnected(errno.EACCES, "a cell cannot upgrade a connection, as a WebSocket does")
        host = re.sub(r":\d+$", "", head.get("host"))
        if not names.is_at(host.strip("[]"), self.address):
            raise NotConnected(errno.EACCES, "a cell cannot send another `Host` than the one that it connects to")
        head.authority = host if self.port == (443 if self.is_tls else 80) else f"{host}:{self.port}"
        return head

    def _take(self, size: int) -> Generator[None, None, bytes]:
        while len(self._written) < size:
            yield None
        taken = bytes(self._written[:size])
        del self._written[:size]
        return taken

    def _take_until(self, end: bytes) -> Generator[None, None, bytes]:
        while (place := self._written.find(end)) < 0:
            yield None
        return (yield from self._take(place + len(end)))[:place]

    def _take_chunks(self) -> Generator[None, None, bytes]:
        chunks = []
        while size := int((yield from self._take_until(b"\r\n")).partition(b";")[0], 16):
            chunks.append((yield from self._take(size + 2))[:size])
        while (yield from self._take_until(b"\r\n")):
            pass
        return b"".join(chunks)


def _encode_response(method: str, parts: exchange.Parts) -> Generator[Pollable | bytes, None, None]:
    is_chunked = False
    try:
        for part in parts:
            if isinstance(part, exchange.Status):
                has_body = method != "HEAD" and part.code not in (204, 304)
                is_chunked = has_body and not any(name == "content-length" for name, _ in part.headers)
                headers = [*part.headers, *([("transfer-encoding", "chunked")] if is_chunked else [])]
                reason = HTTPStatus(part.code).phrase if part.code in HTTPStatus else ""
                lines = [f"HTTP/1.1 {part.code} {reason}", *(f"{name.title()}: {value}" for name, value in headers)]
                yield "\r\n".join([*lines, "", ""]).encode("latin-1")
            else:
                yield b"%x\r\n%b\r\n" % (len(part), part) if is_chunked and isinstance(part, bytes) else part
    finally:
        parts.close()
    if is_chunked:
        yield b"0\r\n\r\n"
