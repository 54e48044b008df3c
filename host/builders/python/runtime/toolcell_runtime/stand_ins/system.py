"""The functions about users and processes that WASI lacks. A cell has one process, of an ordinary user."""

import errno
import os
import subprocess
import sys
from typing import Any, NoReturn

_USER = 1000
_BORROWED = 1 << 24


def _start_process(process: Any, args: Any, *_: object, **__: object) -> NoReturn:
    """No program is there to be found. Code that tries for an optional one expects this very error."""
    program = args if isinstance(args, str | bytes | os.PathLike) else next(iter(args), "")
    raise FileNotFoundError(errno.ENOENT, "a cell cannot start a process", os.fsdecode(program))


def _duplicate(descriptor: int) -> int:
    """Only native code, whose caller has not named this function, can use the result. shim/emscripten.c has the rest."""
    if "dup" in sys._getframe(1).f_code.co_names:
        raise OSError(errno.ENOTSUP, "a cell cannot duplicate a descriptor")
    return descriptor | _BORROWED


def install() -> None:
    names = vars(os)
    names.update(dict.fromkeys(["getegid", "geteuid", "getgid", "getuid"], lambda: _USER))
    names.update(dup=_duplicate, getppid=lambda: 1, system=lambda command: _start_process(None, command))
    subprocess.Popen.__init__ = _start_process  # type: ignore[assignment, method-assign]
