"""The functions about users and processes that WASI lacks. A cell has one process."""

import errno
import os
import platform
import subprocess
import sys
from typing import Any, NoReturn

from ..import_hook import after_import

#: WASI gives 0 as the owner of each file, and some code checks that its files are its own.
USER_ID, USER_NAME = 0, "toolcell"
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


def _make_pipe() -> NoReturn:
    raise OSError(errno.ENOSYS, "a cell has no pipes, as it cannot start a process")


def _end_search_early(dotenv: Any) -> None:
    """It looks for a `.env` in each folder up to the root. Nothing can be there, and the host would report a denial."""
    walk = dotenv._walk_to_root
    dotenv._walk_to_root = lambda start: (folder for folder in walk(start) if folder not in ("/", "/toolcell"))


def install() -> None:
    names = vars(os)
    names.update(dict.fromkeys(["getegid", "geteuid", "getgid", "getuid"], lambda: USER_ID))
    names.update(
        dup=_duplicate,
        getlogin=lambda: USER_NAME,
        getppid=lambda: 1,
        pipe=_make_pipe,
        system=lambda command: _start_process(None, command),
    )
    subprocess.Popen.__init__ = _start_process  # type: ignore[assignment, method-assign]
    after_import("dotenv.main", _end_search_early)
    # Packages are chosen as for Linux, and much code knows only three systems.
    platform.system = lambda: "Linux"
