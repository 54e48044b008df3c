"""Keeps C code out of the calls that lead from a thread's start to its work, so that it can be detached as it waits."""

import concurrent.futures.thread
import functools
import threading
from collections.abc import Callable
from contextvars import Context
from types import MethodType
from typing import Any

from _toolcell_shim import enter_context, exit_context, set_on_type

from ..standard_streams import reads_input, wait_for_input
from . import scheduler

_run_in_context = Context.run


def _call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Python calls a plain function directly. It calls a method or a `partial` with such arguments through C."""
    while True:
        if type(function) is MethodType:
            function, args = function.__func__, (function.__self__, *args)
        elif type(function) is functools.partial and not any(it is functools.Placeholder for it in function.args):
            function, args, kwargs = function.func, (*function.args, *args), function.keywords | kwargs
        else:
            if reads_input(function):
                wait_for_input()
            return function(*args, **kwargs)


def _context_run(context: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if scheduler.current is scheduler.main:
        return _run_in_context(context, function, *args, **kwargs)
    enter_context(context)
    try:
        return _call(function, args, kwargs)
    finally:
        exit_context(context)


def _thread_run(thread: Any) -> None:
    try:
        if thread._target is not None:
            _call(thread._target, tuple(thread._args), thread._kwargs)
    finally:
        del thread._target, thread._args, thread._kwargs


def _timer_run(timer: threading.Timer) -> None:
    if not timer.finished.wait(timer.interval):
        _call(timer.function, tuple(timer.args), dict(timer.kwargs))
    timer.finished.set()


def _job_run(_: object, task: Any) -> Any:
    return _call(task[0], task[1], task[2])


def install() -> None:
    set_on_type(Context, "run", _context_run)
    threading.Thread.run = _thread_run  # type: ignore[assignment, method-assign]
    threading.Timer.run = _timer_run  # type: ignore[assignment, method-assign]
    concurrent.futures.thread.WorkerContext.run = _job_run  # type: ignore[assignment, method-assign]
