"""Imports the packages during the build, and hands them to the server when it asks for them."""

import copy
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from types import ModuleType

from ..layout import SITE, STANDARD_LIBRARY
from ..placeholder import missing_package_of
from . import observing
from .package import Package

#: A package imports these only once it is at work. They are imported ahead wherever the package itself is.
_AT_WORK = {
    "mcp": "jsonschema mcp.server.stdio rich.logging",
    "fastmcp": """
        fastmcp.server.context fastmcp.server.middleware.dereference fastmcp.server.middleware.tool_injection
        fastmcp.server.providers.prefab_payload fastmcp.server.providers.prefab_synthesis fastmcp.server.sessions
        fastmcp.server.tasks.handlers fastmcp.server.tasks.routing fastmcp.server.transforms.catalog
        key_value.aio.adapters.pydantic key_value.aio.stores.memory rich.table
    """,
    "httpx": "certifi h11 httpcore anyio._backends._asyncio anyio.streams.tls",
    "httpx2": "h11 httpcore2 truststore anyio._backends._asyncio",
    "anyio": "anyio._backends._asyncio anyio._core._fileio anyio._core._streams anyio.from_thread anyio.to_thread",
}
#: These modules act when they are imported.
_NEVER = {"__main__", "antigravity", "this"}

_held: dict[str, Package] = {}


def import_ahead(names: list[str], own: list[str]) -> None:
    with observing.observed():
        for name in names:
            _try_import(name)
        for top, modules in _AT_WORK.items():
            for name in modules.split() if top in sys.modules else []:
                _try_import(name)
    for top, module in list(sys.modules.items()):
        if "." not in top and _is_of_package(module):
            _held[top] = observing.packages[top]
            if top in own:
                _held[top].spoilt_by = "the server itself"
    for name in list(sys.modules):
        if package := _held.get(name.partition(".")[0]):
            package.modules[name] = sys.modules.pop(name)
    for package in _held.values():
        package.paths = {path: os.path.exists(path) for path in package.paths}
    sys.meta_path.insert(0, _Finder())


def _try_import(name: str) -> None:
    """One that fails here is tried again when the server imports it, and then it can say why."""
    parent = sys.modules.get(name.rpartition(".")[0])
    if _NEVER.isdisjoint(name.split(".")) and not missing_package_of(parent):
        with suppress(BaseException):
            # A member that is no module may still make its package import one, as that of a lazy package does.
            hasattr(parent, name.rpartition(".")[2]) or importlib.import_module(name)


def _is_of_package(module: object) -> bool:
    spec = getattr(module, "__spec__", None)
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    return any(place.startswith(SITE) for place in places)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name not in _held:
            return None
        if _is_shadowed(name) or not _is_valid(name):
            _drop(name)
            return None
        spec = copy.copy(_held[name].modules[name].__spec__)
        assert spec, "a module without one is not held"
        spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """An import gives what it finds in `sys.modules` after this."""
        for name in _with_needs(module.__name__):
            sys.modules.update(_held.pop(name).modules)


def _with_needs(name: str) -> set[str]:
    found, pending = set(), [name]
    while pending:
        if (top := pending.pop()) in _held and top not in found:
            found.add(top)
            pending.extend(_held[top].needs)
    return found


def _is_valid(name: str) -> bool:
    return all(_held[top].would_see_the_same() for top in _with_needs(name))


def _is_shadowed(name: str) -> bool:
    """Whether the program has a module of that name, in a folder that it has put before the packages."""
    earlier = [
        folder
        for folder in sys.path[: sys.path.index(SITE) if SITE in sys.path else None]
        if folder != STANDARD_LIBRARY
    ]
    spec = PathFinder.find_spec(name, earlier)
    return bool(spec and spec.origin)


def _drop(name: str) -> None:
    """The packages that hold on to its modules can no longer be used either."""
    for package in _held.values():
        if name in package.needs:
            package.spoilt_by = package.spoilt_by or name
    for logger_name, logger in logging.root.manager.loggerDict.items():
        if logger_name.partition(".")[0] == name and isinstance(logger, logging.Logger):
            logger.handlers.clear()
    # A native module cannot be initialised twice.
    modules = _held.pop(name).modules.items()
    sys.modules.update(it for it in modules if isinstance(getattr(it[1], "__loader__", None), ExtensionFileLoader))
