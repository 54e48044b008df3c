"""Decides what an import gets that leads to native code which cannot run here.

Code that is ready for an `ImportError` gets one, as it has a way to do without. Any other gets a placeholder, so a
package that is only imported stops nothing, and one that is used is refused by name.
"""

import ast
import importlib
import linecache
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

from . import import_hook
from .layout import RUNTIME
from .placeholder import Unavailable, missing_package_of, turn_into_placeholder

_STANDARD = [
    "_bz2",
    "_ctypes",
    "_curses",
    "_dbm",
    "_gdbm",
    "_lzma",
    "_multiprocessing",
    "_posixshmem",
    "_tkinter",
    "_zstd",
    "fcntl",
    "grp",
    "mmap",
    "pwd",
    "readline",
    "resource",
    "syslog",
    "termios",
]
#: Each of these modules of stand_ins/ has a function `fill`, which adds what can work to a placeholder.
_STAND_INS = {"_ssl": "tls", "cryptography.hazmat.bindings._rust": "cryptography", "fcntl": "fcntl", "pwd": "pwd"}
#: The standard library has nothing to fall back on for these, and would fail where a name of it is only imported.
_NO_FALLBACK = {"_multiprocessing", "_posixshmem"}
_CATCHES = {"BaseException", "Exception", "ImportError", "ModuleNotFoundError"}

_missing = dict.fromkeys([*_STANDARD, "_ssl"], "python")
_package_of: dict[str, str] = {}
_own: set[str] = set()
#: The packages that an import has failed on, or has got a placeholder for.
encountered: set[str] = set()


class _NativeCodeMissing(ModuleNotFoundError):
    def __init__(self, module: str, package: str) -> None:
        # If it had the name of an inner module, `from package import module` would hide it behind another error.
        super().__init__(str(Unavailable(module, package)), name=None if "." in module else module)
        self.package = package


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    import_hook.failure_handlers.append(_replace_if_unguarded)


def learn_packages(missing: dict[str, str], package_of: dict[str, str], own: list[str]) -> None:
    """`missing` has the package of each native module that cannot run, and `package_of` that of each outermost one."""
    _missing.update(missing)
    _package_of.update(package_of)
    _own.update(own)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        package = _missing.get(name) or missing_package_of(sys.modules.get(name.rpartition(".")[0]))
        return ModuleSpec(name, self, loader_state=package) if package else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, package = module.__name__, getattr(module.__spec__, "loader_state", "")
        if name in _STAND_INS:
            stand_in = importlib.import_module(f"{__package__}.stand_ins.{_STAND_INS[name]}")
            if stand_in.IS_PARTIAL:
                turn_into_placeholder(module, package)
            stand_in.fill(module)
        elif name not in _missing or name in _NO_FALLBACK:
            turn_into_placeholder(module, package)
        elif not _replace_if_unguarded(module, error := _NativeCodeMissing(name, package)):
            raise error


def _replace_if_unguarded(module: ModuleType, error: Exception) -> bool:
    cause = _native_cause(error)
    package = _package(module.__name__)
    if cause is None or package is None:
        return False
    importers = list(_importers())
    if not importers or _package(importers[0].f_globals.get("__name__", "")) == package:
        # The package may have a fallback of its own. If not, this is asked again for the module that led here.
        return False
    if importers[0].f_code.co_filename.startswith(RUNTIME):
        # This is an import ahead of time. What the program's own import gets is decided when that runs.
        encountered.add(cause.package)
        return False
    if any(map(_expects_import_error, importers)):
        if isinstance(error, ImportError):
            return False
        raise _NativeCodeMissing(module.__name__, cause.package) from error
    encountered.add(cause.package)
    turn_into_placeholder(module, cause.package)
    return True


def _native_cause(error: BaseException | None) -> _NativeCodeMissing | Unavailable | None:
    while error is not None and not isinstance(error, _NativeCodeMissing | Unavailable):
        error = error.__cause__ or error.__context__
    return error


def _package(module: str) -> str | None:
    """The program's own modules have none."""
    top = module.partition(".")[0]
    return "python" if top in sys.stdlib_module_names else None if top in _own else _package_of.get(top)


def _importers() -> Iterator[FrameType]:
    """The frames that are in the middle of an import, from the innermost on."""
    frame: FrameType | None = sys._getframe()
    is_importing = False
    while frame:
        file = frame.f_code.co_filename
        is_machinery = file.startswith("<frozen importlib") or file.endswith(
            ("/importlib/__init__.py", "/ahead/observing.py")
        )
        if is_importing and not is_machinery:
            yield frame
        frame, is_importing = frame.f_back, is_machinery


def _expects_import_error(frame: FrameType) -> bool:
    """Whether its import is inside a `try` or a `suppress` that goes on after an `ImportError`."""
    if frame.f_code.co_filename.startswith((RUNTIME, "<")) or not frame.f_code.co_exceptiontable:
        return False
    for node in ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))):
        if isinstance(node, ast.Try | ast.With) and node.body[0].lineno <= frame.f_lineno <= (
            node.body[-1].end_lineno or 0
        ):
            if isinstance(node, ast.With) and _CATCHES & _names_in(*node.items):
                return True
            for handler in getattr(node, "handlers", []):
                gives_up = {"exit", "_exit"} & _names_in(handler) or isinstance(handler.body[-1], ast.Raise)
                if (handler.type is None or _CATCHES & _names_in(handler.type)) and not gives_up:
                    return True
    return False


def _names_in(*nodes: ast.AST) -> set[str]:
    return {getattr(it, "id", None) or getattr(it, "attr", "") for node in nodes for it in ast.walk(node)}
