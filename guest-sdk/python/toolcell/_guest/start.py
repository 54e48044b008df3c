"""Imports a tool while its component is built."""

import importlib
import sys
import traceback
from contextlib import suppress

from toolcell_runtime.preparation import Refusal

from .. import _host
from .._items import PROMPTS, RESOURCES, TOOLS
from .host import Toolcell

#: An HTTP library imports these only for its first request, and each call would have to compile them.
_AT_WORK = {
    "httpx": ["httpcore", "anyio._backends._asyncio", "anyio.streams.tls"],
    "httpx2": ["httpcore2", "anyio._backends._asyncio"],
}


def start(entry: str, imported: list[str]) -> None:
    """`imported` is what the tool's own files import anywhere, inside a function too."""
    try:
        importlib.import_module(entry)
    except BaseException as error:
        raise Refusal(_explain(error)) from None
    if not (TOOLS or RESOURCES or PROMPTS):
        raise Refusal("Nothing is offered; put @tool from toolcell on a function.")
    for name in [*imported, *(name for library in _AT_WORK if library in imported for name in _AT_WORK[library])]:
        # An import that fails may be meant to. If not, the call that makes it says why.
        with suppress(Exception):
            importlib.import_module(name)
    _host.current = Toolcell()


def _explain(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if "/.toolcell/runtime/" not in frame.filename and "importlib" not in frame.filename
    ]
    text = "".join(report.format())
    if isinstance(error, ModuleNotFoundError):
        missing = (error.name or "").partition(".")[0]
        if missing in sys.stdlib_module_names:
            return f"{text}\nThe sandbox has no {missing}; use something else."
        return (
            f"{text}\nName its package under `dependencies`, in pyproject.toml or in the file's `# /// script` block."
        )
    return text
