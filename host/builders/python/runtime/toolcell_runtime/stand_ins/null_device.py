"""Lets `open` take `os.devnull`, which no folder of a cell has."""

import builtins
import io
import os
from typing import Any

from _toolcell_shim import replace_builtin


class _Null(io.RawIOBase):
    name = os.devnull

    def readable(self) -> bool:
        return True

    writable = readable

    def readinto(self, buffer: Any) -> int:
        return 0

    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


def install() -> None:
    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if not isinstance(file, str | os.PathLike) or os.fspath(file) != os.devnull:
            return original(file, mode, *args, **kwargs)
        return _Null() if "b" in mode else io.TextIOWrapper(_Null(), "utf-8", "replace")

    original = replace_builtin(builtins.open, open_file)
