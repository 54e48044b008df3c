"""An event loop for asyncio that waits on WASI's pollables. The standard one needs a pair of sockets."""

import asyncio
from collections.abc import Callable
from typing import Any

from wit_world.imports import monotonic_clock, poll


class EventLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._waiting: dict[poll.Pollable, asyncio.Future[None]] = {}
        # The base class waits through this attribute, and hands the result to `_process_events`.
        self._selector = self

    async def wait_for(self, pollable: poll.Pollable) -> None:
        self._waiting[pollable] = future = self.create_future()
        try:
            await future
        finally:
            self._waiting.pop(pollable, None)

    def select(self, timeout: float | None) -> list[poll.Pollable]:
        waiting = list(self._waiting)
        if timeout is None and not waiting:
            raise RuntimeError("every task waits for another, and nothing can wake them")
        if timeout == 0:
            return [pollable for pollable in waiting if pollable.ready()]
        with monotonic_clock.subscribe_duration(int((3600 if timeout is None else timeout) * 1e9)) as timer:
            return [waiting[index] for index in poll.poll([*waiting, timer]) if index < len(waiting)]

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """There are no threads, so the function runs at once. That keeps `asyncio.to_thread` working."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _process_events(self, ready: list[poll.Pollable]) -> None:
        for future in map(self._waiting.pop, ready):
            if not future.done():
                future.set_result(None)

    def _write_to_self(self) -> None:
        """No other thread could need to wake the loop."""


def install() -> None:
    for module in (asyncio, asyncio.events):
        module.new_event_loop = EventLoop  # type: ignore[attr-defined]
