"""Loads a native module, which was linked into the component when that was built."""

from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

from _toolcell_shim import adapt_calls

from .layout import APP

#: The linker knows each module by the path under which componentize-py gave it to the guest.
_LINKED_APP = "/0/app"
_create, _execute = ExtensionFileLoader.create_module, ExtensionFileLoader.exec_module
_types_before: dict[str, dict[int, type]] = {}


def install() -> None:
    ExtensionFileLoader.create_module = _create_module  # type: ignore[assignment, method-assign]
    ExtensionFileLoader.exec_module = _exec_module  # type: ignore[assignment, method-assign]


def _library(loader: ExtensionFileLoader) -> str:
    return _LINKED_APP + loader.path.removeprefix(APP)


def _create_module(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
    _types_before[loader.path] = _all_types()
    spec.origin = _library(loader)
    try:
        return _create(loader, spec)
    finally:
        spec.origin = loader.path


def _exec_module(loader: ExtensionFileLoader, module: ModuleType) -> None:
    _execute(loader, module)
    # Many of a module's types are not among its members.
    before = _types_before.pop(loader.path, {})
    owners = [module, *(kind for key, kind in _all_types().items() if key not in before)]
    members = [member for owner in owners for member in vars(owner).values()]
    adapt_calls(_library(loader), [it.__func__ if type(it) is staticmethod else it for it in members])


def _all_types() -> dict[int, type]:
    """By their ids, since a metaclass can make its classes unhashable."""
    found: dict[int, type] = {}
    pending: list[type] = [object]
    while pending:
        if id(kind := pending.pop()) not in found:
            found[id(kind)] = kind
            pending += type.__subclasses__(kind)
    return found
