"""Standard streams that let other threads and tasks run while a program waits for its input."""

import asyncio
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from componentize_py_types import Err
from wit_world.imports import poll, stdin, streams

from . import import_hook
from .network import descriptors

_CHUNK = 1 << 20


class _Input(io.RawIOBase):
    """A read ends at the end of a line. So the layers above keep nothing back, and `is_readable` tells the truth."""

    name, mode = "<stdin>", "rb"

    def __init__(self) -> None:
        self.stream: streams.InputStream | None = None
        self._arrival: list[poll.Pollable] = []
        self._unread, self._has_line, self._has_ended = bytearray(), False, False

    def fileno(self) -> int:
        return 0

    def readable(self) -> bool:
        return True

    def pollables(self) -> list[poll.Pollable]:
        return self._arrival

    def is_readable(self) -> bool:
        if self.stream is None:
            self.stream = stdin.get_stdin()
            self._arrival.append(self.stream.subscribe())
        while not (self._has_line or self._has_ended):
            try:
                chunk = self.stream.read(_CHUNK)
            except Err:
                self._has_ended = True
            else:
                if not chunk:
                    return False
                self._unread += chunk
                self._has_line = b"\n" in chunk
        return True

    def readinto(self, buffer: Any) -> int:
        descriptors.wait_until_readable(self)
        end = self._unread.find(b"\n", 0, len(buffer)) + 1
        size = end or min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        del self._unread[:size]
        if end:
            self._has_line = b"\n" in self._unread
        return size


class _Output(io.RawIOBase):
    mode = "wb"
    is_muted = False

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor, self.name = descriptor, name
        self.is_inside_line = False

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        unwritten = whole = memoryview(data).cast("B")
        if whole and not self.is_muted:
            while unwritten:
                unwritten = unwritten[os.write(self._descriptor, unwritten) :]
            self.is_inside_line = whole[-1] != ord("\n")
        return len(whole)


_input, _output = _Input(), _Output(1, "<stdout>")


def install() -> None:
    descriptors.readers[0] = _input
    # An instance can end at any moment, so nothing is buffered.
    replacements = {
        "stdin": io.TextIOWrapper(io.BufferedReader(_input), "utf-8"),
        "stdout": io.TextIOWrapper(_output, "utf-8", write_through=True),
        "stderr": io.TextIOWrapper(_Output(2, "<stderr>"), "utf-8", "backslashreplace", write_through=True),
    }
    for name, stream in replacements.items():
        stream.mode = stream.buffer.mode[0]  # type: ignore[attr-defined]
        vars(sys).update({name: stream, f"__{name}__": stream})
    import_hook.after_import("anyio._core._fileio", _spare_threads)


@contextmanager
def muted() -> Iterator[None]:
    """componentize-py fails the build once the guest has printed 10,000 bytes."""
    _Output.is_muted = True
    try:
        yield
    finally:
        _Output.is_muted = False


def has_read_input() -> bool:
    return _input.stream is not None


def reads_input(function: object) -> bool:
    return getattr(function, "__name__", "") == "readline" and _raw_of(getattr(function, "__self__", None)) is _input


def wait_for_input() -> None:
    descriptors.wait_until_readable(_input)


def _raw_of(file: object) -> object:
    file = file.buffer if isinstance(file, io.TextIOWrapper) else file
    return file.raw if isinstance(file, io.BufferedReader) else file


def _spare_threads(fileio: Any) -> None:
    """The `mcp` package reads and writes each message through this class, which hands each step to a thread."""
    readline, write, flush = fileio.AsyncFile.readline, fileio.AsyncFile.write, fileio.AsyncFile.flush

    async def read_line(file: Any) -> Any:
        if _raw_of(file._fp) is not _input:
            return await readline(file)
        if not _input.is_readable():
            loop = asyncio.get_running_loop()
            arrived = loop.create_future()
            loop.add_reader(0, lambda: None if arrived.done() else arrived.set_result(None))
            try:
                await arrived
            finally:
                loop.remove_reader(0)
        return file._fp.readline()

    async def write_message(file: Any, message: Any) -> Any:
        if _raw_of(file._fp) is not _output:
            return await write(file, message)
        # What a tool has printed must not become the start of a message.
        if _output.is_inside_line and message[:1] in ("{", b"{"):
            _output.write(b"\n")
        return file._fp.write(message)

    async def flush_file(file: Any) -> None:
        file._fp.flush() if _raw_of(file._fp) is _output else await flush(file)

    fileio.AsyncFile.readline, fileio.AsyncFile.write, fileio.AsyncFile.flush = read_line, write_message, flush_file
