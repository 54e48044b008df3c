"""The calls that are open, and the one that the running code belongs to."""

import asyncio
import time
from contextvars import ContextVar
from typing import Any


class Call:
    def __init__(self, request: dict[str, Any], is_first: bool) -> None:
        self.id: int = request["id"]
        self.params: dict[str, Any] = request["params"]
        self.is_first = is_first
        self.is_cancelled = False
        #: An `async` handler runs in this.
        self.task: asyncio.Task[Any] | None = None
        self.set_time_left(self.params.get("timeLeft", 0))

    def set_time_left(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds


by_id: dict[int, Call] = {}
#: Each task and timer that a handler begins inherits this.
owner: ContextVar[Call] = ContextVar("owner")


def current() -> Call:
    """A thread inherits nothing, and a task may outlast its call. The work of either goes with the latest call."""
    call = owner.get(None)
    if call is None or call.id not in by_id:
        call = next(reversed(by_id.values()), call)
    if call is None:
        raise RuntimeError("this can be used only during a call")
    return call
