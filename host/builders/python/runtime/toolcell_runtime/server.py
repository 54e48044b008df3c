"""Starts a server as its console script would, or as `python FILE` does. The SDK starts a tool."""

import atexit
import functools
import json
import marshal
import os
import pkgutil
import runpy
import sys
import threading
import traceback
from typing import Any, NoReturn

from . import instance, standard_streams
from .layout import APP, ENTRY, SITE

#: `mcp run` and `fastmcp run` look for a server under these names, in a file that does not start one itself.
_SERVER_NAMES = ["mcp", "server", "app"]


@functools.cache
def default_variables() -> dict[str, str]:
    """FastMCP would ask the index for a newer version of itself at each start, and the operator would see a denial."""
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false"}
    return quiet if os.path.isdir(f"{SITE}/fastmcp") else {}


class Run:
    def run(self) -> NoReturn:
        status: object = 1
        try:
            status = _run_main()
        except SystemExit as exit:
            status = exit.code
        except BaseException:
            traceback.print_exc()
        if not isinstance(status, int | None):
            print(status, file=sys.stderr)
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        os._exit(1 if status else 0)


def _read_input(size: int) -> bytes:
    data = b""
    while len(data) < size and (more := os.read(0, size - len(data))):
        data += more
    return data


def _run_main() -> object:
    instance.begin()
    for name, value in default_variables().items():
        os.environ.setdefault(name, value)
    if os.getcwd() != os.environ["PWD"]:
        os.chdir(os.environ["PWD"])
    if sdk := sys.modules.get("toolcell._guest.start"):
        line, _, bytecode = _read_input(int.from_bytes(_read_input(4), "little")).partition(b"\n")
        return sdk.serve(_enter(line)["tool"], marshal.loads(bytecode) if bytecode else None)
    with open(ENTRY, "rb") as file:
        entry = _enter(file.read())
    return _start_server(entry)


def _enter(line: bytes) -> Any:
    entry = json.loads(line)
    sys.argv[0] = entry["command"]
    sys.path[:0] = [os.path.normpath(f"{APP}/{folder}") for folder in entry["path"]]
    for name in entry.get("hides", []):
        sys.modules.pop(name, None)
    return entry


def _start_server(entry: dict[str, Any]) -> object:
    if "function" in entry:
        return pkgutil.resolve_name(entry["function"].partition("[")[0].replace(" ", ""))()
    names: dict[str, Any] = vars(sys.modules["__main__"])
    if "module" in entry:
        runpy._run_module_as_main(entry["module"])  # type: ignore[attr-defined]
    else:
        names["__file__"] = sys.argv[0] = os.path.normpath(f"{APP}/{entry['script']}")
        with open(sys.argv[0], "rb") as file:
            code = compile(file.read(), sys.argv[0], "exec")
        exec(code, names)
    if not standard_streams.has_read_input() and threading.active_count() == 1:
        servers = [names[name] for name in _SERVER_NAMES if hasattr(names.get(name), "add_tool")]
        return servers[0].run() if servers else "the program ended without starting a server; call its `run`"
    return None
