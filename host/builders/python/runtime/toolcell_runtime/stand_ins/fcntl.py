"""Stands in for `fcntl`. Each function fails as it does on a file system without that feature."""

import errno
from types import ModuleType
from typing import NoReturn

IS_PARTIAL = False


def _unsupported(*_: object) -> NoReturn:
    raise OSError(errno.ENOSYS, "`fcntl` cannot lock or control a file in a cell")


def fill(module: ModuleType) -> None:
    names = vars(module)
    names.update(dict.fromkeys(["fcntl", "flock", "ioctl", "lockf"], _unsupported))
    names.update(F_DUPFD=0, F_GETFD=1, F_SETFD=2, F_GETFL=3, F_SETFL=4, F_GETLK=5, F_SETLK=6, F_SETLKW=7)
    names.update(F_DUPFD_CLOEXEC=1030, FD_CLOEXEC=1, LOCK_SH=1, LOCK_EX=2, LOCK_NB=4, LOCK_UN=8)
