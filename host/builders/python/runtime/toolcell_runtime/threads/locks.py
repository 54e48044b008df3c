"""Locks that wait through the scheduler, and tell it which thread holds them."""

from collections.abc import Callable
from typing import Any

from . import scheduler
from .scheduler import Wait, wait_for


class WaitForThread(Wait):
    needs_others = True


class Signal:
    """A lock that is not counted as held. A `Condition` takes one and then waits for another thread to release it."""

    __slots__ = ("__weakref__", "_is_locked")

    def __init__(self) -> None:
        self._is_locked = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_locked and not (
            blocking and wait_for(WaitForThread(self._is_free, None if timeout < 0 else timeout))
        ):
            return False
        self._is_locked = True
        return True

    def release(self) -> None:
        self._is_locked = False

    def locked(self) -> bool:
        return self._is_locked

    def _is_free(self) -> bool:
        return not self._is_locked

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle '_thread.lock' object")


class Lock(Signal):
    __slots__ = ("_count", "_owner")
    _owner: scheduler.Thread

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_locked and not Signal.acquire(self, blocking, timeout):
            return False
        self._is_locked, self._owner, self._count = True, scheduler.current, 1
        self._owner.locks.add(self)
        return True

    def release(self) -> None:
        if not self._is_locked:
            raise RuntimeError("release unlocked lock")
        self._is_locked = False
        self._owner.locks.discard(self)

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


class RLock(Lock):
    __slots__ = ()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not (self._is_locked and self._owner is scheduler.current):
            return Lock.acquire(self, blocking, timeout)
        self._count += 1
        return True

    def release(self) -> None:
        if not (self._is_locked and self._owner is scheduler.current):
            raise RuntimeError("cannot release un-acquired lock")
        self._count -= 1
        if not self._count:
            Lock.release(self)

    __enter__ = acquire

    def _is_owned(self) -> bool:
        return self._is_locked and self._owner is scheduler.current

    def _recursion_count(self) -> int:
        return self._count if self._is_owned() else 0

    def _release_save(self) -> int:
        Lock.release(self)
        return self._count

    def _acquire_restore(self, count: int) -> None:
        Lock.acquire(self)
        self._count = count


def count_semaphores(threading: Any) -> None:
    """One that starts at zero is a signal, and one with room left keeps nobody waiting."""
    create, acquire = threading.Semaphore.__init__, threading.Semaphore.acquire

    def __init__(semaphore: Any, value: int = 1) -> None:
        create(semaphore, value)
        semaphore._is_limit, semaphore._last_taker = value > 0, None

    def take(semaphore: Any, blocking: bool = True, timeout: float | None = None) -> bool:
        has_it: bool = acquire(semaphore, blocking, timeout)
        if has_it and semaphore._is_limit and not semaphore._value:
            semaphore._last_taker = scheduler.current
            scheduler.current.locks.add(semaphore)
        return has_it

    def giving_back(release: Callable[[Any, int], None]) -> Callable[..., None]:
        def give_back(semaphore: Any, n: int = 1) -> None:
            release(semaphore, n)
            if semaphore._last_taker:
                semaphore._last_taker.locks.discard(semaphore)

        return give_back

    threading.Semaphore.__init__, threading.Semaphore.acquire, threading.Semaphore.__enter__ = __init__, take, take
    for kind in (threading.Semaphore, threading.BoundedSemaphore):
        kind.release = giving_back(kind.release)
