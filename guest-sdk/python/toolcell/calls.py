"""The server's other tools. It needs the grant `calls`, and reaches only what the caller may use too."""

from collections.abc import Mapping
from typing import Any

from . import _host
from ._host import CallError

__all__ = ["CallError", "call", "tools"]


def tools() -> list[dict[str, Any]]:
    """The tools that can be called, as `tools/list` has them."""
    return _host.current.list_tools()


def call(name: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Calls a tool by its listed name, and gives its whole result, which may have `isError`."""
    return _host.current.call_tool(name, dict(arguments or {}))
