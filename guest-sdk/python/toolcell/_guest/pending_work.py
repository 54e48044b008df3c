"""Finds the timers, requests and threads that a handler has begun and not waited for."""

import asyncio
import math
import time
from collections.abc import Iterator
from typing import Any

from toolcell_runtime.network import descriptors
from toolcell_runtime.threads import scheduler

from .calls import Call, owner

#: Work that waits for the network is looked at again after this many seconds.
_GLANCE = 0.005


class PendingWork:
    """That of one call from now on, or without a call that of all."""

    def __init__(self, call: Call | None) -> None:
        self._call = call
        self._earlier = scheduler.detached_waits() if call else []

    def next_step(self, loop: asyncio.AbstractEventLoop | None) -> float:
        """The time by which more of it will have been done. It is infinite if none is left."""
        return min([math.inf, *self._of_threads(), *(self._of_loop(loop) if loop else ())])

    def _of_threads(self) -> Iterator[float]:
        earlier_threads = [wait.thread for wait in self._earlier if not wait.thread.is_pooled]
        for wait in scheduler.detached_waits():
            if wait in self._earlier or wait.thread in earlier_threads:
                continue
            if wait.is_due() or any(wait.pollables()):
                yield time.monotonic() + _GLANCE
            # A thread that waits without end for a lock or a queue has nothing to do.
            elif (deadline := wait.next_deadline()) is not None:
                yield deadline

    def _of_loop(self, loop: Any) -> Iterator[float]:
        keys = loop._selector.get_map().values()
        readers = [key.data[0] for key in keys if key.data[0] and descriptors.pollables([key.fd])]
        if any(map(self._is_ours, [*loop._ready, *readers])):
            yield time.monotonic() + _GLANCE
        yield from (timer.when() for timer in loop._scheduled if self._is_ours(timer))

    def _is_ours(self, handle: asyncio.Handle) -> bool:
        call = handle.get_context().get(owner)
        return not handle.cancelled() and call is not None and self._call in (None, call)
