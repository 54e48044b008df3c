"""The native module in shim/. A thread's state and its frames are given by their addresses."""

from collections.abc import Callable
from contextvars import Context
from typing import Any, TypeVar

_T = TypeVar("_T")

def current_state() -> int: ...
def new_state() -> int: ...
def delete_state(state: int, /) -> None: ...
def call_in_state(state: int, function: Callable[[], _T], /) -> _T:
    """Calls the function as that thread, with its locals, its context and its running event loop."""

def detach_frames() -> tuple[int, int] | None:
    """Unlinks the frames between `call_in_state` and the calling function, which then returns straight to the former.

    It does nothing, and gives `None`, if C code is among them.
    """

def attach_frames(frames: tuple[int, int], /) -> None:
    """Links them in again, so that the calling function returns to the innermost of them."""

def enter_context(context: Context, /) -> None: ...
def exit_context(context: Context, /) -> None: ...
def replace_builtin(builtin: Callable[..., Any], replacement: Callable[..., Any], /) -> Callable[..., Any]:
    """Changes the function object itself, so each reference to it is affected. Gives a copy of the original."""

def restore_builtin(builtin: Callable[..., Any], original: Callable[..., Any], /) -> None: ...
def set_on_type(builtin: type, name: str, value: object, /) -> None: ...
def rename_preopen(path: str, name: str, /) -> None:
    """From now on, the folder that `path` lies in is found under `/name`."""

def complete_status(status: _T, /) -> _T:
    """Puts the permission bits and the file's number into the `os.stat_result` that has just been made."""

def set_appending(descriptor: int, appends: bool, /) -> None: ...
def lock_databases(connection: object, /) -> None:
    """From now on, SQLite locks the files that it opens. It takes any open connection."""

def is_wal_in_the_way() -> bool:
    """Whether SQLite's latest error has come from a database in WAL mode. It says so once."""

def adapt_calls(library: str, members: list[object], /) -> None:
    """Makes those methods and attributes callable that are of this native module, and have the wrong parameters."""

def aes_gcm(encrypts: bool, key: bytes, nonce: bytes, data: bytes, associated: bytes, /) -> bytes | None:
    """Gives `None` for data that is not authentic."""
