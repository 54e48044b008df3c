"""Runs once, while the component is built. Every call begins with the memory that this leaves."""

import gc
import importlib
import io
import os
import sys
import traceback
from contextlib import suppress

from .. import _host
from .._items import PROMPTS, RESOURCES, TOOLS
from . import archive, event_loop, http_clients
from .host import Toolcell

#: The builder shows its user what stands between two such lines.
MARK = "--- toolcell ---"
# The standard library imports these only when it needs them, and a call would have to compile them.
_LAZY = ["_strptime", "encodings.idna", "encodings.latin_1", "encodings.utf_8_sig", "importlib.resources", "zoneinfo"]
_INSTEAD = {
    "pydantic_core": "dataclasses or TypedDict, with toolcell.Field",
    "numpy": "math, statistics and array",
    "pandas": "csv and sqlite3",
    "lxml": "xml.etree, or beautifulsoup4 with html.parser",
    "orjson": "json",
    "ujson": "json",
    "regex": "re",
    "PIL": "pypng",
    "cryptography": "hashlib and hmac",
    "aiohttp": "httpx",
    "ssl": "httpx, requests or urllib, whose TLS the host does",
}


def start(entry: str, imported: list[str], native: dict[str, str]) -> None:
    """`imported` is what the tool's own files import anywhere. `native` gives the package of each compiled module."""
    event_loop.install()
    http_clients.install()
    try:
        for name in ["requests", "httpx", *_LAZY]:
            with suppress(ImportError):
                importlib.import_module(name)
        http_clients.install_for_packages()
        for name in imported:
            _import_ahead(name, native)
        importlib.import_module(entry)
    except BaseException as error:
        _refuse(_explain(error, native))
    if not (TOOLS or RESOURCES or PROMPTS):
        _refuse("Nothing is offered; put @tool from toolcell on a function.")

    archive.keep(folder for folder in sys.path if folder and os.path.isdir(folder))
    archive.serve()
    _host.current = Toolcell()
    # An instance ends with its call and is never asked to flush.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(write_through=True, line_buffering=True)
    # A collection would write to every object, and each page that a call writes has to be copied.
    gc.collect()
    gc.freeze()


def _import_ahead(name: str, native: dict[str, str]) -> None:
    """An import that fails may be meant to, inside `try`. But a bundled package that lacks its native part never is."""
    try:
        importlib.import_module(name)
    except Exception as error:
        if _native_culprit(error, native):
            raise


def _native_culprit(error: BaseException | None, native: dict[str, str]) -> str | None:
    while error is not None:
        if isinstance(error, ImportError):
            words = f"{error.name} {error}"
            for module in native:
                if module.rpartition(".")[2] in words and module.partition(".")[0] in words:
                    return module
        error = error.__cause__ or error.__context__
    return None


def _explain(error: BaseException, native: dict[str, str]) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not _is_machinery(frame.filename)]
    text = "".join(report.format())
    if module := _native_culprit(error, native):
        instead = _INSTEAD.get(module.partition(".")[0], "a package in pure Python")
        return f"{text}\n{native[module]} cannot work without its native code, so it cannot be bundled; use {instead}."
    if isinstance(error, ModuleNotFoundError):
        missing = (error.name or "").partition(".")[0].lstrip("_")
        if missing in sys.stdlib_module_names:
            return f"{text}\nThe sandbox has no {missing}; use {_INSTEAD.get(missing, 'something else')}."
        if missing in ("mcp", "fastmcp"):
            return f"{text}\nImport from toolcell instead: from toolcell import Server as FastMCP, Context, Field"
        return (
            f"{text}\nName its package under `dependencies`, in pyproject.toml or in the file's `# /// script` block."
        )
    return text


def _is_machinery(filename: str) -> bool:
    return "/toolcell/" in filename or "importlib" in filename


def _refuse(why: str) -> None:
    print(MARK, why, MARK, sep="\n", file=sys.stderr, flush=True)
    raise SystemExit(1)
