"""Lets the runtime patch a module once its code has run, or step in if that has failed."""

import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

_patches: dict[str, Callable[[Any], None]] = {}
#: These get a module whose code has raised. One that says true has dealt with that.
failure_handlers: list[Callable[[ModuleType, Exception], bool]] = []
_run_source = SourceFileLoader.exec_module


def install() -> None:
    # Tracebacks and warnings skip the frames of the import system, which they know by this name.
    _exec_module.__code__ = _exec_module.__code__.replace(co_filename=_run_source.__code__.co_filename)
    SourceFileLoader.exec_module = _exec_module  # type: ignore[assignment, method-assign]


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    """Has `patch` called with the module of this name, each time that its code has run."""
    _patches[name] = patch
    if name in sys.modules:
        patch(sys.modules[name])


def _exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
    try:
        _run_source(loader, module)
    except Exception as error:
        if not any(handle(module, error) for handle in failure_handlers):
            raise
    else:
        if patch := _patches.get(loader.name):
            patch(module)
