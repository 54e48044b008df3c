"""Puts `wasi:http` under urllib, requests and httpx. Redirects, cookies and decoding remain each library's work."""

import http.client
import io
import sys
import urllib.error
import urllib.request
import urllib.response
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from .transfer import Request, Response, send, send_async


def install() -> None:
    handler: Any = urllib.request.HTTPHandler
    # Without `ssl` there is no handler for https.
    handler.http_open = handler.https_open = _urllib_open
    handler.https_request = handler.http_request


def install_for_packages() -> None:
    """Each package that is bundled has been imported by now."""
    if requests := sys.modules.get("requests"):
        requests.adapters.HTTPAdapter.send = _requests_send
    if httpx := sys.modules.get("httpx"):
        _patch_httpx(httpx)


def _whole(body: Any) -> bytes:
    if body is None or isinstance(body, str | bytes | bytearray):
        return body.encode() if isinstance(body, str) else bytes(body or b"")
    return _whole(body.read()) if hasattr(body, "read") else b"".join(map(_whole, body))


def _message(response: Response) -> http.client.HTTPMessage:
    message = http.client.HTTPMessage()
    for name, value in response.headers:
        message[name] = value
    return message


@contextmanager
def _raising(on_timeout: Any, on_failure: Any) -> Iterator[None]:
    try:
        yield
    except (TimeoutError, ConnectionError) as error:
        raise (on_timeout if isinstance(error, TimeoutError) else on_failure)(str(error)) from None


def _urllib_open(_: object, request: urllib.request.Request) -> urllib.response.addinfourl:
    timeout = request.timeout if isinstance(request.timeout, int | float) else None
    with _raising(TimeoutError, urllib.error.URLError):
        sent = Request(request.get_method(), request.full_url, request.header_items(), _whole(request.data), timeout)
        response = send(sent)
    opened: Any = urllib.response.addinfourl(
        io.BytesIO(response.body), _message(response), request.full_url, response.status
    )
    opened.msg = opened.reason = http.client.responses.get(response.status, "")
    opened.getheader, opened.getheaders = opened.headers.get, opened.headers.items
    return opened  # type: ignore[no-any-return]


def _requests_send(adapter: Any, request: Any, stream: bool = False, timeout: Any = None, **_: Any) -> Any:
    requests, urllib3 = sys.modules["requests"], sys.modules["urllib3"]
    headers = [(name, it.decode("latin-1") if isinstance(it, bytes) else it) for name, it in request.headers.items()]
    wait = timeout[1] if isinstance(timeout, tuple) else timeout
    with _raising(requests.ReadTimeout, requests.ConnectionError):
        response = send(Request(request.method, request.url, headers, _whole(request.body), wait))
    raw = urllib3.HTTPResponse(
        io.BytesIO(response.body),
        urllib3.HTTPHeaderDict(response.headers),
        response.status,
        reason=http.client.responses.get(response.status, ""),
        preload_content=False,
        decode_content=False,
        request_method=request.method,
        # requests reads cookies from here.
        original_response=SimpleNamespace(msg=_message(response), isclosed=lambda: False, close=lambda: None),
    )
    return adapter.build_response(request, raw)


def _patch_httpx(httpx: Any) -> None:
    def ours(request: Any, body: bytes) -> Request:
        headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in request.headers.raw]
        timeout = request.extensions.get("timeout", {}).get("read")
        return Request(request.method, str(request.url), headers, body, timeout)

    def theirs(response: Response) -> Any:
        headers = [(name, value.encode("latin-1")) for name, value in response.headers]
        return httpx.Response(response.status, headers=headers, stream=httpx.ByteStream(response.body))

    def handle_request(_: object, request: Any) -> Any:
        with _raising(httpx.ReadTimeout, httpx.ConnectError):
            return theirs(send(ours(request, request.read())))

    async def handle_async_request(_: object, request: Any) -> Any:
        with _raising(httpx.ReadTimeout, httpx.ConnectError):
            return theirs(await send_async(ours(request, await request.aread())))

    # The classes are changed and not replaced, since code may have imported them by name. They keep no pool.
    for transport, base, names in [
        (httpx.HTTPTransport, httpx.BaseTransport, ["__enter__", "__exit__", "close"]),
        (httpx.AsyncHTTPTransport, httpx.AsyncBaseTransport, ["__aenter__", "__aexit__", "aclose"]),
    ]:
        transport.__init__ = lambda *_, **__: None
        for name in names:
            setattr(transport, name, getattr(base, name))
    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request
