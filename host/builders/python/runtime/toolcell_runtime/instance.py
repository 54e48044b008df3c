"""Renews what the standard library and numpy took from their surroundings during the build."""

import functools
import logging
import random
import tempfile
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from .import_hook import after_import

#: These took their seeds from the system. Each has a function `seed`.
generators: WeakSet[Any] = WeakSet([random._inst])


_to_seed: list[Any] = []
#: These are called at the end of the build, and at the start of each instance.
after_build: list[Callable[[], None]] = []
at_start: list[Callable[[], None]] = []


def end_build() -> None:
    """All that can be done once is done here, since a tool gets a new instance for each call."""
    # componentize-py seeds the shared one.
    _to_seed.extend(set(generators) - {random._inst})
    vars(tempfile).update(tempdir=None, _name_sequence=None)
    for step in after_build:
        step()


def begin() -> None:
    for step in at_start:
        step()
    for generator in _to_seed:
        generator.seed()
    logging._startTime = time.time_ns()  # type: ignore[attr-defined]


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
