"""Stands in for `fcntl`. It locks files, and each other function fails as on a file system without that feature."""

import errno
import os
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from wit_world.imports import files
from wit_world.imports.files import LockKind, Outcome

from .file_modes import check

IS_PARTIAL = False
_SHARED, _EXCLUSIVE, _NO_WAIT, _UNLOCK = 1, 2, 4, 8
_KINDS = {_SHARED: LockKind.SHARED, _EXCLUSIVE: LockKind.EXCLUSIVE, _UNLOCK: LockKind.UNLOCKED}
#: The host never waits for a lock, so it is asked again after this many seconds.
_RETRY = 0.01


def _lock(file: Any, operation: int, attempt: Callable[[LockKind], Outcome]) -> None:
    if operation & ~_NO_WAIT not in _KINDS:
        raise ValueError("unrecognized lock operation")
    while True:
        os.fstat(_descriptor_of(file))
        outcome = attempt(_KINDS[operation & ~_NO_WAIT])
        if outcome is not Outcome.BUSY or operation & _NO_WAIT:
            return check(outcome)
        time.sleep(_RETRY)


def _descriptor_of(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _flock(fd: Any, operation: int, /) -> None:
    _lock(fd, operation, files.lock_whole)


def _lockf(fd: Any, cmd: int, length: int = 0, start: int = 0, whence: int = os.SEEK_SET, /) -> None:
    if whence != os.SEEK_SET:
        start += (
            os.fstat(_descriptor_of(fd)).st_size if whence == os.SEEK_END else os.lseek(_descriptor_of(fd), 0, whence)
        )
    _lock(fd, cmd, lambda kind: files.lock_range(kind, start + min(length, 0), abs(length)))


def _unsupported(*_: object) -> NoReturn:
    raise OSError(errno.ENOSYS, "in a cell, `fcntl` has only `flock` and `lockf`")


def fill(module: ModuleType) -> None:
    names = vars(module)
    names.update(fcntl=_unsupported, ioctl=_unsupported, flock=_flock, lockf=_lockf)
    names.update(F_DUPFD=0, F_GETFD=1, F_SETFD=2, F_GETFL=3, F_SETFL=4, F_GETLK=5, F_SETLK=6, F_SETLKW=7)
    names.update(
        F_DUPFD_CLOEXEC=1030, FD_CLOEXEC=1, LOCK_SH=_SHARED, LOCK_EX=_EXCLUSIVE, LOCK_NB=_NO_WAIT, LOCK_UN=_UNLOCK
    )
