"""One request through `wasi:http`. It follows no redirect, since each library does that itself."""

import errno
from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from componentize_py_types import Err
from wit_world.imports import http_types as http
from wit_world.imports import outgoing_handler, streams
from wit_world.imports.poll import Pollable

Headers = list[tuple[str, str]]
_CHUNK = 1 << 20


class NotConnected(ConnectionError):
    """With a real socket, this would have been raised by `connect` or by the TLS handshake."""


@dataclass
class Head:
    method: str
    is_tls: bool
    authority: str
    target: str
    headers: Headers

    def get(self, wanted: str) -> str:
        return next((value for name, value in self.headers if name.lower() == wanted), "")


@dataclass
class Status:
    code: int
    headers: Headers


#: The response's head and then the pieces of its body, with what to wait for in between.
Parts = Generator[Pollable | Status | bytes, None, None]


def send(head: Head, body: bytes) -> Parts:
    """The stack drops each resource before its parent."""
    try:
        with ExitStack() as stack:
            outgoing = _outgoing(head)
            upload = outgoing.body()
            pending = stack.enter_context(outgoing_handler.handle(outgoing, None))
            # A server may answer, or the host refuse, before the body is sent. The response then says why.
            with suppress(Err):
                yield from _write(upload, body)
            arrival = stack.enter_context(pending.subscribe())
            while (result := pending.get()) is None:
                yield arrival
            outcome = result.value
            assert outcome is not None, "only a second look at the response finds none"
            if isinstance(outcome, Err):
                raise outcome
            response = stack.enter_context(outcome.value)
            with response.headers() as fields:
                headers = [(name, value.decode("latin-1")) for name, value in fields.entries()]
            yield Status(response.status(), headers)
            yield from _read(stack.enter_context(stack.enter_context(response.consume()).stream()))
            return
    except Err as error:
        cause = type(error.value).__name__.partition("_")[2]
    raise _failure(cause, head.authority)


def _failure(cause: str, authority: str) -> OSError:
    if "Timeout" in cause:
        return TimeoutError(errno.ETIMEDOUT, f"the request to {authority} timed out")
    if cause in ("ConnectionTerminated", "HttpProtocolError", "HttpResponseIncomplete"):
        return ConnectionResetError(errno.ECONNRESET, f"the request to {authority} failed: {cause}")
    if cause == "HttpRequestDenied":
        return NotConnected(errno.EACCES, f"the request to {authority} is not granted")
    return NotConnected(errno.ECONNREFUSED, f"the request to {authority} failed: {cause or 'it is not valid'}")


def _outgoing(head: Head) -> http.OutgoingRequest:
    fields = http.Fields()
    for name, value in head.headers:
        try:
            fields.append(name, value.encode("latin-1"))
        except Err as error:
            # The host sets the headers that concern the connection, such as `Host`.
            if not isinstance(error.value, http.HeaderError_Forbidden):
                raise
    outgoing = http.OutgoingRequest(fields)
    outgoing.set_method(http.Method_Other(head.method))
    outgoing.set_scheme(http.Scheme_Https() if head.is_tls else http.Scheme_Http())
    outgoing.set_authority(head.authority)
    outgoing.set_path_with_query(head.target)
    return outgoing


def _write(body: http.OutgoingBody, data: bytes) -> Generator[Pollable, None, None]:
    with ExitStack() as unfinished:
        unfinished.push(body)
        with body.write() as stream, stream.subscribe() as has_room:
            sent = 0
            while sent < len(data):
                yield has_room
                chunk = data[sent : sent + stream.check_write()]
                stream.write(chunk)
                sent += len(chunk)
        unfinished.pop_all()
    http.OutgoingBody.finish(body, None)


def _read(stream: streams.InputStream) -> Generator[Pollable | bytes, None, None]:
    with stream.subscribe() as has_data:
        while True:
            yield has_data
            try:
                chunk = stream.read(_CHUNK)
            except Err as error:
                if isinstance(error.value, streams.StreamError_Closed):
                    return
                with error.value.value as cause:
                    why = cause.to_debug_string()
                break
            if chunk:
                yield chunk
    raise (
        TimeoutError(errno.ETIMEDOUT, why) if "timeout" in why.lower() else ConnectionResetError(errno.ECONNRESET, why)
    )
