"""Renews what the standard library and numpy took from the clock or from the source of randomness during the build."""

import functools
import sys
import time
from typing import Any


@functools.cache
def begin() -> None:
    """Only the first call in an instance does anything. componentize-py has seeded `random` by then."""
    modules: dict[str, Any] = sys.modules
    if "logging" in modules:
        modules["logging"]._startTime = time.time_ns()
    modules["tempfile"].tempdir = modules["tempfile"]._name_sequence = None
    if "numpy.random" in modules:
        modules["numpy.random"].seed()
