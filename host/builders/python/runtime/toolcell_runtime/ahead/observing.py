"""Notes what the packages look at while they are imported."""

import _random
import builtins
import datetime
import importlib
import logging
import os
import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from _toolcell_shim import replace_builtin, restore_builtin, set_on_type

from .. import instance
from ..layout import APP, SITE
from .package import Package

_UNREPEATABLE = [
    os.urandom,
    random.getrandbits,
    random.random,
    time.clock_gettime,
    time.clock_gettime_ns,
    time.monotonic,
    time.monotonic_ns,
    time.perf_counter,
]
_UNREPEATABLE += [time.perf_counter_ns, time.process_time, time.time, time.time_ns]
#: Each reads the clock if it gets no more than this many arguments.
_DEFAULT_TO_NOW = {time.asctime: 0, time.ctime: 0, time.gmtime: 0, time.localtime: 0, time.strftime: 1}
_DEPEND_ON_ZONE = [time.localtime, time.mktime]
_LOOKS_AT_PATH = [builtins.open, os.access, os.listdir, os.lstat, os.mkdir, os.open, os.readlink, os.scandir, os.stat]
#: `instance.begin` renews what numpy draws. The others draw ids that only tell things within one instance apart.
_HARMLESS = ("numpy.random", "opentelemetry.context", "rich.style")

packages: defaultdict[str, Package] = defaultdict(Package)
_is_observing = False
_start = ""


def _frames_of_import() -> list[FrameType]:
    """The frames of packages, from the caller out to the module that is being imported. A standard module has none."""
    frames, frame = [], sys._getframe(2)
    while _is_observing and frame.f_back:
        if frame.f_code.co_filename.startswith(SITE):
            frames.append(frame)
        if frame.f_code.co_name == "<module>" and not frame.f_code.co_filename.startswith("<string"):
            return frames if frame in frames else []
        frame = frame.f_back
    return []


def _packages_of(frames: list[FrameType]) -> list[Package]:
    """A function of another package may keep what it has read, too. Those that read settings for a caller do not."""
    tops = [frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames]
    return [packages[top] for top in tops if top == tops[-1] or top not in ("dotenv", "pydantic_settings")]


def _spoil() -> None:
    frames = _frames_of_import()
    if frames and not frames[0].f_globals.get("__name__", "").startswith(_HARMLESS):
        for package in _packages_of(frames):
            package.spoilt_by = f"{frames[0].f_code.co_filename}:{frames[0].f_lineno}"


class _Variables(dict[bytes, bytes]):
    """It takes the place of the data of `os.environ`."""

    def __getitem__(self, name: bytes) -> bytes:
        frames, text, value = _frames_of_import(), os.fsdecode(name), self.get(name)
        for package in _packages_of(frames) if text.lower().startswith(_prefixes_in_use(frames)) else []:
            package.variables.setdefault(text, None if value is None else os.fsdecode(value))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[bytes]:
        frames = _frames_of_import()
        for package in _packages_of(frames):
            package.prefixes.update(_prefixes_in_use(frames))
        return super().__iter__()

    def __setitem__(self, name: bytes, value: bytes) -> None:
        _spoil()
        super().__setitem__(name, value)


def _prefixes_in_use(frames: list[FrameType]) -> tuple[str, ...]:
    """pydantic-settings copies all variables, and then uses those that its fields name. Other code may use any."""
    source: Any = next((it.f_locals["self"] for it in frames[:3] if it.f_code.co_name == "_load_env_vars"), None)
    if not hasattr(source, "_extract_field_info") or not any(
        it.f_code.co_name == "parse_env_vars" for it in frames[:2]
    ):
        return ("",)
    fields = source.settings_cls.model_fields.items()
    return tuple(it[1].lower() for name, field in fields for it in source._extract_field_info(field, name))


def _look_at(path: Any = ".", *_: object, **__: object) -> None:
    if not isinstance(path, int) and not (name := os.fsdecode(path)).startswith(APP):
        for package in _packages_of(_frames_of_import()):
            package.paths.setdefault(name, False)


def _note_seed(generator: random.Random, a: object = None, *_: object, **__: object) -> None:
    """A generator with a seed from the system gets a new one in each instance. That is right until it is drawn from."""
    (instance.generators.add if a is None else instance.generators.discard)(generator)


def _note_working_folder() -> None:
    for package in _packages_of(_frames_of_import()):
        package.working_folder = _start


def _calling_first(note: Callable[..., object], function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        note(*args, **kwargs)
        return function(*args, **kwargs)

    return call


def _note_import(
    name: str, _: object = None, __: object = None, ___: object = None, level: int = 0, **options: Any
) -> None:
    if not (level or options.get("level")):
        for package in _packages_of(_frames_of_import()[-1:]):
            package.needs.add(name.partition(".")[0])


@contextmanager
def observed() -> Iterator[None]:
    global _is_observing, _start
    _start = os.getcwd()
    with ExitStack() as stack:

        def watch(builtin: Any, note: Callable[..., object]) -> None:
            # The function object itself is changed, as a module may keep a reference to it.
            original = replace_builtin(builtin, _calling_first(note, lambda *a, **k: original(*a, **k)))
            stack.callback(restore_builtin, builtin, original)

        def watch_method(owner: type, name: str, note: Callable[..., None]) -> None:
            original = vars(owner)[name]
            is_of_class = type(original).__name__ == "classmethod_descriptor"
            watched = _calling_first(note, original)
            set_on_type(owner, name, classmethod(watched) if is_of_class else watched)
            stack.callback(set_on_type, owner, name, original)

        for function in _UNREPEATABLE:
            watch(function, lambda *_: _spoil())
        for function, most in _DEFAULT_TO_NOW.items():
            watch(function, lambda *args, most=most: _spoil() if len(args) <= most else None)
        for function in _DEPEND_ON_ZONE:
            watch(function, lambda *_: os.environ.get("TZ"))
        for function in _LOOKS_AT_PATH:
            watch(function, _look_at)
        watch(os.getcwd, _note_working_folder)
        # The interpreter skips the call for as long as this is the original object.
        stack.callback(setattr, builtins, "__import__", builtins.__import__)
        builtins.__import__ = _calling_first(_note_import, builtins.__import__)
        for owner, name in [(datetime.datetime, "now"), (datetime.datetime, "utcnow"), (datetime.date, "today")]:
            watch_method(owner, name, lambda *_, **__: _spoil())
        watch_method(random.Random, "seed", _note_seed)
        for name in ("getrandbits", "random"):
            watch_method(_random.Random, name, lambda it, *_: _spoil() if it in instance.generators else None)
        # A package that sets up the root logger has to do so in its turn, as only the first such call counts.
        for name in ("addHandler", "setLevel"):
            watch_method(logging.Logger, name, lambda logger, *_, **__: _spoil() if logger is logging.root else None)
        stack.callback(logging.root.setLevel, logging.root.level)
        stack.callback(logging.root.handlers.clear)
        environment: Any = os.environ
        environment._data = _Variables(environment._data)
        stack.callback(lambda: setattr(environment, "_data", dict(environment._data.items())))
        bootstrap: Any = importlib._bootstrap
        stack.callback(setattr, bootstrap, "_gcd_import", bootstrap._gcd_import)
        bootstrap._gcd_import = _calling_first(
            lambda name, _=None, level=0: _note_import(name, level=level), bootstrap._gcd_import
        )
        _is_observing = True
        try:
            yield
        finally:
            _is_observing = False
