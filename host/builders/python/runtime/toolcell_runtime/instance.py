"""Renews what the standard library and numpy took from the clock or from the source of randomness during the build."""

import functools
import random
import sys
import time
from typing import Any
from weakref import WeakSet

from .import_hook import after_import

#: These took their seeds from the system. Each has a function `seed`.
generators: WeakSet[Any] = WeakSet([random._inst])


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


def install() -> None:
    after_import("numpy.random", _watch_shared_generator)


def _watch_shared_generator(module: Any) -> None:
    """It is seeded anew, unless the program has given it a seed of its own."""
    original = module.seed

    @functools.wraps(original)
    def seed(seed: object = None) -> None:
        original(seed)
        (generators.add if seed is None else generators.discard)(module)

    module.seed = seed
    generators.add(module)
