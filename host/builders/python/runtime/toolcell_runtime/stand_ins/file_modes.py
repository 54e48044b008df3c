"""The modes of files. WASI has none, so its C library reports 0 for each, and ignores those that it is given."""

import errno
import os
from collections.abc import Callable
from typing import Any

from _toolcell_shim import add_mode, replace_builtin, set_on_type
from wit_world.imports import files
from wit_world.imports.files import Outcome

from .. import instance

_ERRORS = {
    Outcome.BUSY: errno.EAGAIN,
    Outcome.NOT_PERMITTED: errno.EPERM,
    Outcome.NOT_FOUND: errno.ENOENT,
    Outcome.UNSUPPORTED: errno.ENOTSUP,
    Outcome.FAILED: errno.EIO,
}
#: Until the program sets one, only the host's applies. Most hosts have this.
_USUAL_UMASK = 0o022

_umask: int | None = None
#: The host cannot be asked during the build.
_is_in_cell = False


def check(outcome: Outcome, *path: object) -> None:
    if outcome is not Outcome.DONE:
        raise OSError(_ERRORS[outcome], os.strerror(_ERRORS[outcome]), *path)


def _chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    os.stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
    if _is_in_cell:
        # Programs pass on a whole `st_mode`, with the type of the file in it.
        check(files.set_mode(mode & 0o7777), path if isinstance(path, int) else os.fspath(path))


def _set_umask(mask: int) -> int:
    global _umask
    earlier, _umask = _umask, mask & 0o777
    _set_creation_modes(0o666, 0o777)
    return _USUAL_UMASK if earlier is None else earlier


def _set_creation_modes(file: int, folder: int) -> None:
    if _is_in_cell:
        files.set_creation_modes(*(mode & 0o777 & ~(_umask or 0) for mode in (file, folder)))


def _creating_with(mode: int, create: Callable[[], Any]) -> Any:
    _set_creation_modes(mode, mode)
    try:
        return create()
    finally:
        _set_creation_modes(0o666, 0o777)


def _enter_cell() -> None:
    global _is_in_cell
    _is_in_cell = True

    def with_mode(builtin: Any) -> None:
        original = replace_builtin(builtin, lambda *args, **options: add_mode(original(*args, **options)))

    def open_file(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
        return _creating_with(mode, lambda: plain_open(path, flags, dir_fd=dir_fd))

    def make_folder(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
        return _creating_with(mode, lambda: plain_mkdir(path, dir_fd=dir_fd))

    def status_of_entry(entry: Any, *, follow_symlinks: bool = True) -> Any:
        status = plain_stat(entry, follow_symlinks=follow_symlinks)
        # An entry keeps its status, and asks for it only once.
        return status if status.st_mode & 0o777 else add_mode(status)

    for builtin in (os.stat, os.lstat, os.fstat):
        with_mode(builtin)
    plain_open, plain_mkdir = replace_builtin(os.open, open_file), replace_builtin(os.mkdir, make_folder)
    plain_stat = vars(os.DirEntry)["stat"]
    set_on_type(os.DirEntry, "stat", status_of_entry)


def install() -> None:
    replace_builtin(os.chmod, _chmod)
    vars(os).update(fchmod=lambda fd, mode: _chmod(fd, mode), umask=_set_umask)
    os.supports_fd.add(os.chmod)
    instance.after_build.append(_enter_cell)
