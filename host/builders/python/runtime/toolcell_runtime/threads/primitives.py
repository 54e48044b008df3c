"""Puts the scheduler under `_thread`, which `threading` is built on, and under `time.sleep`."""

import _thread
import sys
import time
from collections.abc import Callable
from types import MethodType
from typing import Any

from . import scheduler
from .locks import Lock, RLock, Signal, WaitForThread, count_semaphores
from .scheduler import Wait, wait_for

#: The modules whose threads each run one job after another.
_POOLS = ("anyio.", "concurrent.futures.")


class ThreadHandle:
    def __init__(self, ident: int = 0) -> None:
        self.ident, self._is_done = ident, False

    def is_done(self) -> bool:
        return self._is_done

    def join(self, timeout: float | None = None) -> None:
        if not self._is_done:
            wait_for(WaitForThread(self.is_done, timeout))

    def _set_done(self) -> None:
        self._is_done = True


_to_join_at_exit: set[ThreadHandle] = set()


def _start_joinable_thread(function: Any, handle: ThreadHandle | None = None, daemon: bool = True) -> ThreadHandle:
    started = handle or ThreadHandle()

    def run() -> None:
        try:
            function()
        except SystemExit:
            pass
        except BaseException:
            sys.excepthook(*sys.exc_info())
        started._set_done()
        _to_join_at_exit.discard(started)

    owner = getattr(function, "__self__", None)
    modules = (type(owner).__module__, getattr(getattr(owner, "_target", None), "__module__", None) or "")
    started.ident = scheduler.start(run, any(module.startswith(_POOLS) for module in modules)).ident
    if not daemon:
        _to_join_at_exit.add(started)
    if hasattr(owner, "_started"):
        # `Thread.start` would wait for this, and the new thread would then run on top of whatever is being imported.
        owner._ident = started.ident  # type: ignore[union-attr]
        owner._started.set()  # type: ignore[union-attr]
    return started


def _start_new_thread(function: Callable[..., object], args: Any, kwargs: Any = None) -> int:
    return _start_joinable_thread(lambda: function(*args, **(kwargs or {}))).ident


def _shutdown() -> None:
    while _to_join_at_exit:
        _to_join_at_exit.pop().join()


def _get_ident() -> int:
    return scheduler.current.ident


def _sleep(_: object, seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    wait_for(Wait(lambda: False, seconds))


def install() -> None:
    assert "threading" not in sys.modules, "it keeps what it finds in `_thread`"
    vars(_thread).update(
        LockType=Lock,
        RLock=RLock,
        _ThreadHandle=ThreadHandle,
        _get_main_thread_ident=lambda: scheduler.main.ident,
        _make_thread_handle=ThreadHandle,
        _shutdown=_shutdown,
        allocate_lock=Lock,
        get_ident=_get_ident,
        get_native_id=_get_ident,
        start_joinable_thread=_start_joinable_thread,
        start_new_thread=_start_new_thread,
    )
    # No C code may stand between a thread and its wait. Like a builtin, a bound method stays as it is in a class.
    time.sleep = MethodType(_sleep, time)
    # The `SimpleQueue` of this module would wait without the scheduler. `queue` has one in Python too.
    sys.modules["_queue"] = None  # type: ignore[assignment]

    import threading

    threading._allocate_lock = Signal  # type: ignore[attr-defined]
    count_semaphores(threading)
