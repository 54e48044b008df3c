"""One HTTP request through `wasi:http`, for blocking and for async callers alike."""

import asyncio
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import cast
from urllib.parse import urlsplit

from componentize_py_types import Err
from wit_world.imports import http_types as http
from wit_world.imports import outgoing_handler, streams
from wit_world.imports.poll import Pollable

from .event_loop import EventLoop

Headers = list[tuple[str, str]]


@dataclass
class Request:
    method: str
    url: str
    headers: Headers
    body: bytes
    #: The longest wait for the connection or for the next bytes, in seconds.
    timeout: float | None


@dataclass
class Response:
    status: int
    headers: Headers
    body: bytes


def send(request: Request) -> Response:
    """Raises `TimeoutError` or `ConnectionError`. It follows no redirect, since each client library does that."""
    with closing(_exchange(request)) as steps:
        while isinstance(step := next(steps), Pollable):
            step.block()
        return step


async def send_async(request: Request) -> Response:
    with closing(_exchange(request)) as steps:
        while isinstance(step := next(steps), Pollable):
            await cast(EventLoop, asyncio.get_running_loop()).wait_for(step)
        return step


def _exchange(request: Request) -> Generator[Pollable | Response, None, None]:
    """Yields what to wait for, and at last the response. The stack drops each resource before its parent."""
    try:
        with ExitStack() as stack:
            outgoing = _head(request)
            body = outgoing.body()
            pending = stack.enter_context(outgoing_handler.handle(outgoing, _options(request.timeout)))
            # A server may answer, or the host refuse, before the body is sent. The response then says why.
            with suppress(Err):
                yield from _write(body, request.body)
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
            stream = stack.enter_context(stack.enter_context(response.consume()).stream())
            data = yield from _read(stream)
            yield Response(response.status(), headers, data)
            return
    except Err as error:
        cause = type(error.value).__name__.partition("_")[2] or "the URL or the method is not valid"
    if cause == "HttpRequestDenied":
        raise ConnectionError(f"the request to {urlsplit(request.url).netloc} is not granted")
    raise (TimeoutError if "Timeout" in cause else ConnectionError)(cause)


def _head(request: Request) -> http.OutgoingRequest:
    fields = http.Fields()
    for name, value in request.headers:
        try:
            fields.append(name, value.encode("latin-1"))
        except Err as error:
            # The host sets the headers that concern the connection, such as `Host`.
            if not isinstance(error.value, http.HeaderError_Forbidden):
                raise
    url, outgoing = urlsplit(request.url), http.OutgoingRequest(fields)
    outgoing.set_method(http.Method_Other(request.method))
    outgoing.set_scheme(http.Scheme_Https() if url.scheme == "https" else http.Scheme_Http())
    outgoing.set_authority(url.netloc.rpartition("@")[2])
    outgoing.set_path_with_query((url.path or "/") + (f"?{url.query}" if url.query else ""))
    return outgoing


def _options(timeout: float | None) -> http.RequestOptions:
    options, nanoseconds = http.RequestOptions(), None if timeout is None else int(timeout * 1e9)
    options.set_connect_timeout(nanoseconds)
    options.set_first_byte_timeout(nanoseconds)
    options.set_between_bytes_timeout(nanoseconds)
    return options


def _write(body: http.OutgoingBody, data: bytes) -> Generator[Pollable, None, None]:
    with body.write() as stream, stream.subscribe() as has_room:
        sent = 0
        while sent < len(data):
            yield has_room
            chunk = data[sent : sent + stream.check_write()]
            stream.write(chunk)
            sent += len(chunk)
    http.OutgoingBody.finish(body, None)


def _read(stream: streams.InputStream) -> Generator[Pollable, None, bytes]:
    chunks = []
    with stream.subscribe() as has_data:
        while True:
            yield has_data
            try:
                chunks.append(stream.read(1 << 20))
            except Err as error:
                if isinstance(error.value, streams.StreamError_Closed):
                    return b"".join(chunks)
                why = error.value.value.to_debug_string()
                break
    raise (TimeoutError if "timeout" in why.lower() else ConnectionError)(why)
