"""The request that is being served."""

from typing import Any, Literal

from . import _host

Level = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Reaches the client if it asked for progress."""
    _host.current.progress(done, total, message)


def log(level: Level, data: object) -> None:
    """Reaches the client if it asked for this level."""
    _host.current.log(level, data)


def meta() -> dict[str, Any]:
    """The request's `_meta`."""
    return _host.current.meta()


def resource_updated(uri: str) -> None:
    """Tells the clients that subscribed to one of this component's resources."""
    _host.current.resource_updated(uri)


def caller() -> str | None:
    """The name under which the operator knows the caller, or `None` for an anonymous one."""
    return _host.current.caller()


def time_left() -> float:
    """The seconds until the call is stopped."""
    return _host.current.time_left()


def is_new() -> bool:
    """False if this instance is a kept one, and has served an earlier call."""
    return _host.current.is_new()
