"""What a component asks the operator for. Call these at the top of a module.

They grant nothing: `toolcell grant` shows each with its reason, and the operator decides.
"""

from ._items import ABOUT


def origin(origin: str, reason: str) -> None:
    """HTTP requests to an origin, such as `https://api.example.com`."""
    _declare("origin", origin=origin, reason=reason)


def variable(name: str, reason: str) -> None:
    """An environment variable, whose value the component can read."""
    _declare("variable", name=name, reason=reason)


def secret(origin: str, variable: str, reason: str, *, header: str | None = None, prefix: str = "") -> None:
    """The host sends the operator's `variable` to `origin`, as a bearer token unless `header` is given."""
    header, prefix = (header, prefix) if header else ("Authorization", prefix or "Bearer ")
    _declare("secret", origin=origin, variable=variable, header=header, prefix=prefix, reason=reason)


def folder(path: str, reason: str, *, write: bool = False) -> None:
    """A folder of the operator's choice, at this absolute path."""
    _declare("folder", path=path, write=write, reason=reason)


def calls(tools: str, reason: str) -> None:
    """Calls of the other tools that match a pattern, such as `text/*`."""
    _declare("calls", tools=tools, reason=reason)


def store(reason: str) -> None:
    """The key-value store."""
    _declare("store", reason=reason)


def time(seconds: int, reason: str) -> None:
    """More time for each call than the usual 30 seconds."""
    _declare("time", seconds=seconds, reason=reason)


def memory(mebibytes: int, reason: str) -> None:
    """More memory for each call than the usual 256 MiB."""
    _declare("memory", mebibytes=mebibytes, reason=reason)


def _declare(kind: str, **members: object) -> None:
    ABOUT["needs"].append({"kind": kind, **members})
