"""An event loop for asyncio that waits through the scheduler."""

import asyncio
import selectors
from collections.abc import Iterable
from typing import Any

from wit_world.imports.poll import Pollable

from .network import descriptors
from .threads import scheduler

_Events = list[tuple[selectors.SelectorKey, int]]


class _Selector(selectors._BaseSelectorImpl):
    def __init__(self, loop: Any) -> None:
        super().__init__()
        self.loop = loop
        #: Whether the loop is being turned from on top of the stack, where it must not wait.
        self.is_turning = False

    def events(self) -> _Events:
        found = []
        for key in self._fd_to_key.values():  # type: ignore[attr-defined]
            is_readable = key.events & selectors.EVENT_READ and descriptors.is_readable(key.fd)
            if events := (selectors.EVENT_READ if is_readable else 0) | (key.events & selectors.EVENT_WRITE):
                found.append((key, events))
        return found

    def select(self, timeout: float | None = None) -> _Events:
        if not self.is_turning and (timeout != 0 or scheduler.can_another_go_on()):
            scheduler.wait_for(_WaitForWork(self))
        return self.events()


class _WaitForWork(scheduler.Wait):
    """It looks at the loop itself each time, as another thread may have given that work or have turned it."""

    needs_others = True

    def __init__(self, selector: _Selector) -> None:
        super().__init__(self._has_work)
        self._selector, self._loop = selector, selector.loop

    def _has_work(self) -> object:
        return self._loop._ready or self._loop._stopping or self._selector.events()

    def pollables(self) -> Iterable[Pollable]:
        keys = self._selector.get_map().values()
        return descriptors.pollables(key.fd for key in keys if key.events & selectors.EVENT_READ)

    def next_deadline(self) -> float | None:
        return self._loop._scheduled[0].when() if self._loop._scheduled else None

    def can_be_turned(self) -> bool:
        return not (self._selector.is_turning or self._loop._stopping)

    def turn(self) -> None:
        self._selector.is_turning = True
        try:
            self._loop._run_once()
        finally:
            self._selector.is_turning = False


class EventLoop(asyncio.SelectorEventLoop):
    def __init__(self, selector: object = None) -> None:
        super().__init__(_Selector(self))

    def _make_self_pipe(self) -> None:
        """The scheduler sees new work without being woken."""

    _close_self_pipe = _write_to_self = _make_self_pipe

    def add_signal_handler(self, *_: Any) -> None:  # type: ignore[override]
        """No signal ever reaches a cell."""

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        """A thread would gain nothing, as a lookup holds up the whole instance."""
        return asyncio.base_events.socket.getaddrinfo(host, port, **options)  # type: ignore[attr-defined]


def install() -> None:
    module: Any = asyncio
    module.unix_events._DefaultEventLoopPolicy._loop_factory = module.SelectorEventLoop = module.EventLoop = EventLoop
