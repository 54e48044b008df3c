"""Keeps what the import system has learnt of the folders in the build.

It would list each folder again, as its time has changed, and each name in a listing costs a request to the host. But
the host lets no guest add a module to these folders, or remove one.
"""

import importlib.metadata
import os
import sys
from importlib.machinery import FileFinder, PathFinder
from typing import Any

from .layout import RUNTIME, SITE, STANDARD_LIBRARY


def keep(more_folders: set[str]) -> None:
    for folder in more_folders:
        PathFinder.find_spec("__main__", [folder])
    for folder, finder in sys.path_importer_cache.items():
        if (
            isinstance(finder, FileFinder)
            and folder.startswith((RUNTIME, SITE, STANDARD_LIBRARY))
            and os.path.isdir(folder)
        ):
            finder._fill_cache()  # type: ignore[attr-defined]
            finder._fill_cache = lambda: None  # type: ignore[attr-defined]
    # This class keeps its listing of the packages' metadata for as long as the folder's time is the same.
    fast_path: Any = importlib.metadata.FastPath  # type: ignore[attr-defined]
    time_of = fast_path.mtime.fget
    fast_path.mtime = property(lambda it: 0 if it.root in (RUNTIME, SITE, STANDARD_LIBRARY) else time_of(it))
    list(importlib.metadata.distributions())
