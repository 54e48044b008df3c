"""Has a library report a failure to connect as such, although it learns of that only as it reads the response."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..import_hook import after_import
from .exchange import NotConnected
from .sockets import is_connecting_for_http


@contextmanager
def _raising(as_error: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, NotConnected):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise
        raise as_error(cause) from cause


def _wrap(owner: Any, name: str, as_error: Any) -> None:
    original = getattr(owner, name)

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        with _raising(as_error):
            return original(self, *args, **kwargs)

    async def call_async(self: Any, request: Any) -> Any:
        with _raising(as_error), is_connecting_for_http.set(True):
            return await original(self, request)

    setattr(owner, name, functools.wraps(original)(call_async if "async" in name else call))


def _patch_httpcore(httpcore: Any) -> None:
    _wrap(httpcore.HTTPConnection, "handle_request", httpcore.ConnectError)
    _wrap(httpcore.AsyncHTTPConnection, "handle_async_request", httpcore.ConnectError)


def install() -> None:
    after_import("httpcore", _patch_httpcore)
    after_import("httpcore2", _patch_httpcore)
    after_import("urllib.request", lambda request: _wrap(request.AbstractHTTPHandler, "do_open", request.URLError))
