"""The descriptors that can be waited for: standard input and the sockets. Any other is always ready, as a file is."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from wit_world.imports.poll import Pollable

from ..threads.scheduler import Wait, wait_for


class Reader(Protocol):
    def is_readable(self) -> bool: ...
    def pollables(self) -> list[Pollable]: ...


readers: dict[int, Reader] = {}


class _WaitForHost(Wait):
    def __init__(
        self, is_ready: Callable[[], object], timeout: float | None, pollables: Callable[[], list[Pollable]]
    ) -> None:
        super().__init__(is_ready, timeout)
        self.pollables = pollables  # type: ignore[method-assign]


def is_readable(descriptor: int) -> bool:
    return descriptor not in readers or readers[descriptor].is_readable()


def pollables(descriptors: Iterable[int]) -> list[Pollable]:
    return [pollable for it in descriptors if it in readers for pollable in readers[it].pollables()]


def wait_until_readable(reader: Reader, timeout: float | None = None) -> bool:
    return reader.is_readable() or wait_for(_WaitForHost(reader.is_readable, timeout, reader.pollables))


def select(to_read: Iterable[Any], to_write: Iterable[Any], _: Iterable[Any], timeout: float | None = None) -> Any:
    """Takes the place of `select.select`. A write never has to wait."""
    numbers = [(it, it if isinstance(it, int) else it.fileno()) for it in to_read]
    writable = list(to_write)

    def readable() -> list[Any]:
        return [it for it, number in numbers if is_readable(number)]

    if not writable and timeout != 0 and not readable():
        wait_for(_WaitForHost(readable, timeout, lambda: pollables(number for _, number in numbers)))
    return readable(), writable, []
