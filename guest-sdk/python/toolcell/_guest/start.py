"""Runs a tool's own modules, and then serves its calls."""

import importlib
import sys
import traceback
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from types import CodeType

from toolcell_runtime.placeholder import Unavailable

from .. import _host, needs
from .._items import ABOUT, DuplicateName
from . import serving
from .host import Toolcell
from .methods import Failure

#: No variable and no grant could make one of these go away.
_MISTAKES = (SyntaxError, NameError, ImportError, Unavailable, DuplicateName)

_host.current = Toolcell()


def serve(module: str, code: CodeType | None) -> None:
    """`code` is that of a module outside any package. With it the start need not look through any folder."""
    serving.serve(lambda: _start(module, code))


def _start(name: str, code: CodeType | None) -> Failure | None:
    try:
        if code:
            spec = ModuleSpec(name, SourceFileLoader(name, code.co_filename), origin=code.co_filename)
            spec.has_location = True
            module = sys.modules[name] = module_from_spec(spec)
            exec(code, vars(module))
        else:
            importlib.import_module(name)
    except BaseException as error:
        return _explain(error)
    return None


def _explain(error: BaseException) -> Failure:
    report = traceback.TracebackException.from_exception(error)
    is_of_environment = report.stack[-1].filename == "<frozen os>" and isinstance(error, KeyError)
    report.stack[:] = [it for it in report.stack if "/.toolcell/runtime/" not in it.filename and it.filename[0] != "<"]
    print("".join(report.format()), end="", file=sys.__stderr__)
    text = f"{type(error).__name__}: {error}"
    if is_of_environment:
        text = f"it reads the variable {error.args[0]}, which is not granted"
        if not any(need.get("name") == error.args[0] for need in ABOUT["needs"]):
            needs.variable(error.args[0], "Its code reads this at its start")
    elif isinstance(error, ModuleNotFoundError):
        missing = (error.name or "").partition(".")[0]
        declare = "name its package under `dependencies`, in pyproject.toml or in the file's `# /// script` block"
        text += f"; {'a cell does not have it' if missing in sys.stdlib_module_names else declare}"
    return Failure(text, isinstance(error, _MISTAKES))
