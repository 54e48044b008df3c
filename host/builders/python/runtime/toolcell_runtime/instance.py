"""Renews what the standard library and numpy took from the clock or from the source of randomness during the build."""

import functools
import random
import sys
import time
from typing import Any
from weakref import WeakSet

#: These took their seeds from the system.
generators: WeakSet[random.Random] = WeakSet([random._inst])


@functools.cache
def begin() -> None:
    """Only the first call in an instance does anything."""
    # componentize-py has seeded the shared one.
    for generator in set(generators) - {random._inst}:
        generator.seed()
    modules: dict[str, Any] = sys.modules
    if "logging" in modules:
        modules["logging"]._startTime = time.time_ns()
    modules["tempfile"].tempdir = modules["tempfile"]._name_sequence = None
    if "numpy.random" in modules:
        modules["numpy.random"].seed()
