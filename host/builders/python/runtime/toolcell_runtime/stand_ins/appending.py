"""Files that are opened with "a+". WASI's C library moves to their end at each `seek` and `tell`, so none could be read."""

import builtins
import io
import os
from typing import Any

from _toolcell_shim import replace_builtin, set_appending


class _Appending(io.FileIO):
    """The descriptor appends only while it is written to."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        set_appending(self.fileno(), False)

    def write(self, data: Any, /) -> int:
        set_appending(self.fileno(), True)
        try:
            return super().write(data)
        finally:
            set_appending(self.fileno(), False)
            self.seek(0, os.SEEK_END)


def install() -> None:
    def open_file(
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        closefd: bool = True,
        opener: Any = None,
    ) -> Any:
        is_text = "b" not in mode
        if "a" not in mode or "+" not in mode or (is_text and not buffering) or isinstance(file, int):
            return original(file, mode, buffering, encoding, errors, newline, closefd, opener)
        raw = _Appending(os.fspath(file), mode.replace("t", ""), closefd, opener)
        if not is_text:
            return io.BufferedRandom(raw) if buffering else raw
        text = io.TextIOWrapper(io.BufferedRandom(raw), encoding, errors, newline, line_buffering=buffering == 1)
        text.mode = mode  # type: ignore[misc]
        return text

    original = replace_builtin(builtins.open, open_file)
