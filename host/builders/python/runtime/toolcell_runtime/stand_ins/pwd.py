"""Stands in for `pwd`. A cell has one user."""

import os
from types import ModuleType
from typing import NamedTuple

from ..layout import HOME
from .system import USER_ID, USER_NAME

IS_PARTIAL = False


class Entry(NamedTuple):
    pw_name: str
    pw_passwd: str
    pw_uid: int
    pw_gid: int
    pw_gecos: str
    pw_dir: str
    pw_shell: str


def _find(key: str | int) -> Entry:
    if key not in (USER_ID, USER_NAME):
        raise KeyError(f"no such user: {key!r}")
    return Entry(USER_NAME, "x", USER_ID, USER_ID, "", os.environ.get("HOME", HOME), "")


def fill(module: ModuleType) -> None:
    vars(module).update(getpwall=lambda: [_find(USER_ID)], getpwnam=_find, getpwuid=_find, struct_passwd=Entry)
