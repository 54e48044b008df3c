"""Keeps Python's own files, and those of the tool and its packages, for use during a call.

The folders that they come from exist only while the component is built. Without this, an import inside a function
would fail, and so would a package that reads a data file of its own.
"""

import builtins
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.metadata import Distribution, DistributionFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import IO, Any

# These parts of the standard library cannot work in a sandbox, or are large and serve only Python's own development.
_LEFT_OUT = {"__pycache__", "ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtledemo", "venv"}
_FILES: dict[str, bytes] = {}
_real_open = io.open


def keep(folders: Iterable[str]) -> None:
    for root in folders:
        for folder, inner, names in os.walk(root):
            inner[:] = [name for name in inner if name not in (_LEFT_OUT if folder == root else {"__pycache__"})]
            for path in (os.path.join(folder, name) for name in names):
                with _real_open(path, "rb") as file:
                    _FILES[os.path.normpath(path)] = zlib.compress(file.read(), 1)


def serve() -> None:
    """From now on, imports and reads of the kept files come from memory."""
    sys.meta_path.insert(2, _Finder())
    for owner, name, replacement in [
        (io, "open", _open),
        (builtins, "open", _open),
        (SourceFileLoader, "get_data", _get_data),
        (SourceFileLoader, "path_stats", _no_bytecode),
    ]:
        setattr(owner, name, replacement)


class _Distribution(Distribution):
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def read_text(self, filename: str) -> str | None:
        data = _kept(f"{self.folder}/{filename}")
        return None if data is None else data.decode()

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(self.folder).parent / path


class _Finder:
    def find_distributions(self, context: DistributionFinder.Context) -> list[Distribution]:
        """Packages look up their versions and their plug-ins here."""
        folders = [os.path.dirname(file) for file in _FILES if file.endswith(".dist-info/METADATA")]
        wanted = context.name and re.sub(r"[-_.]+", "_", context.name).lower()
        return [_Distribution(it) for it in folders if not wanted or Path(it).name.lower().startswith(f"{wanted}-")]

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        stems = [os.path.normpath(os.path.join(folder, name.rpartition(".")[2])) for folder in path or sys.path]
        for stem in stems:
            for file, package in ((f"{stem}/__init__.py", [stem]), (f"{stem}.py", None)):
                if file in _FILES:
                    return spec_from_file_location(name, file, submodule_search_locations=package)
        folders = [stem for stem in stems if any(file.startswith(f"{stem}/") for file in _FILES)]
        if not folders:
            return None
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = folders
        return namespace


def _kept(file: object) -> bytes | None:
    path = os.fspath(file) if isinstance(file, os.PathLike) else file
    compressed = _FILES.get(os.path.normpath(path)) if isinstance(path, str) else None
    return None if compressed is None else zlib.decompress(compressed)


def _open(file: Any, mode: str = "r", buffering: int = -1, *args: Any, **kwargs: Any) -> IO[Any]:
    data = _kept(file) if set(mode) <= set("rbt") else None
    if data is None:
        return _real_open(file, mode, buffering, *args, **kwargs)
    return io.BytesIO(data) if "b" in mode else io.TextIOWrapper(io.BytesIO(data), *args, **kwargs)


def _get_data(_: SourceFileLoader, path: str) -> bytes:
    with _open(path, "rb") as file:
        return bytes(file.read())


def _no_bytecode(_: SourceFileLoader, path: str) -> None:
    raise OSError("no bytecode is kept")
