"""The modes of files. WASI has none, so its C library reports 0 for each, and ignores those that it is given."""

import errno
import os
from collections.abc import Callable
from typing import Any

from _toolcell_shim import complete_status, replace_builtin, set_on_type
from wit_world.imports import files
from wit_world.imports.files import Outcome

from .. import instance
from .system import USER_ID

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


def _chown(path: Any, uid: int, gid: int, **_: object) -> None:
    """Each file seems to be the one user's, who cannot give it away."""
    if {uid, gid} - {-1, USER_ID}:
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), path)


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
        original = replace_builtin(builtin, lambda *args, **options: complete_status(original(*args, **options)))

    def open_file(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
        # Elsewhere `O_RDONLY` is 0, so programs leave it out.
        flags |= 0 if flags & os.O_RDWR else os.O_RDONLY
        return _creating_with(mode, lambda: plain_open(path, flags, dir_fd=dir_fd))

    def may_access(path: Any, mode: int, **options: Any) -> bool:
        is_allowed = plain_access(path, mode, **options)
        return bool(is_allowed and (not mode & os.X_OK or os.stat(path, dir_fd=options.get("dir_fd")).st_mode & 0o111))

    def make_folder(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
        return _creating_with(mode, lambda: plain_mkdir(path, dir_fd=dir_fd))

    def status_of_entry(entry: Any, *, follow_symlinks: bool = True) -> Any:
        status = plain_stat(entry, follow_symlinks=follow_symlinks)
        # An entry keeps its status, and asks for it only once.
        return status if status.st_mode & 0o777 else complete_status(status)

    for builtin in (os.stat, os.lstat, os.fstat):
        with_mode(builtin)
    plain_open, plain_mkdir = replace_builtin(os.open, open_file), replace_builtin(os.mkdir, make_folder)
    plain_access = replace_builtin(os.access, may_access)
    plain_stat = vars(os.DirEntry)["stat"]
    set_on_type(os.DirEntry, "stat", status_of_entry)


def install() -> None:
    replace_builtin(os.chmod, _chmod)
    vars(os).update(fchmod=lambda fd, mode: _chmod(fd, mode), umask=_set_umask)
    vars(os).update(dict.fromkeys(["chown", "fchown", "lchown"], _chown))
    os.supports_fd.add(os.chmod)
    instance.after_build.append(_enter_cell)
