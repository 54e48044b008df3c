"""For tests that call a tool's function natively."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _host
from ._host import Host

__all__ = ["Host", "host"]


@contextmanager
def host(answers: dict[str, Any] | None = None) -> Iterator[Host]:
    """A fresh stand-in for the host, with an empty store and the client's `answers` by key."""
    earlier, _host.current = _host.current, Host(answers=answers or {})
    try:
        yield _host.current
    finally:
        _host.current = earlier
