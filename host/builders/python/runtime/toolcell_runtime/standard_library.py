"""Moves the standard library among the component's own files. The folder that it comes from exists only in the build."""

import os
import sys

from .layout import STANDARD_LIBRARY

_SOURCE = "/python"
#: These cannot work in a cell, or are large and serve only Python's own development.
_LEFT_OUT = {
    "__pycache__",
    "config-3.14-wasm32-wasi",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "test",
    "turtledemo",
    "venv",
}


def move() -> None:
    _copy(_SOURCE, STANDARD_LIBRARY)
    sys.path[:] = [STANDARD_LIBRARY, *(folder for folder in sys.path if not folder.startswith(_SOURCE))]
    sys.modules["encodings"].__path__[:] = [f"{STANDARD_LIBRARY}/encodings"]


def _copy(source: str, target: str) -> None:
    os.mkdir(target)
    for entry in os.scandir(source):
        if entry.name in _LEFT_OUT:
            continue
        if entry.is_dir():
            _copy(entry.path, f"{target}/{entry.name}")
        else:
            with open(entry.path, "rb") as original, open(f"{target}/{entry.name}", "wb") as copy:
                copy.write(original.read())
