"""Tells which modules of the standard library a snapshot has, and which of them a project hides behind its own."""

import sys
from collections.abc import Iterable

_COMMON = """
    __future__ asyncio base64 collections collections.abc contextlib copy csv dataclasses datetime decimal enum functools
    hashlib html io itertools json logging math operator os os.path pathlib random re secrets shutil sqlite3 statistics
    string sys tempfile textwrap threading time typing urllib urllib.error urllib.parse urllib.request uuid zoneinfo
"""
#: Each tool's snapshot has these, so that most edits of its imports need no new one.
COMMON = set(_COMMON.split())
#: Python itself has imported these before it looks into a project.
_BEFORE_A_PROJECT = {"abc", "codecs", "encodings", "errno", "io", "itertools", "os", "site", "stat", "sys", "time"}


def with_common(imported: Iterable[str]) -> list[str]:
    return sorted(COMMON.union(name for name in imported if name.rpartition(".")[0] not in COMMON))


def hidden_by(own: Iterable[str]) -> list[str]:
    """A project's `calendar.py` must be found, although the snapshot has the standard module of that name."""
    return sorted(sys.stdlib_module_names.intersection(own) - _BEFORE_A_PROJECT)
