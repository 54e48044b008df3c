"""Decides what runs while a thread waits.

WebAssembly has one stack. A thread with only Python's frames on it is detached from the stack while it waits, and is
continued later, in any order. A thread that waits inside C code stays on the stack, and the others run on top of it.
It can go on only when they have left again, unless it waits in an event loop: that can be turned from above.
"""

import _thread
import itertools
import time
from collections.abc import Callable, Iterable

import _toolcell_shim as shim
from wit_world.imports import monotonic_clock, poll

#: A thread that cannot be detached may keep one beneath it from going on for this many seconds.
_PATIENCE = 5.0
_LONGEST_SLEEP = 3600.0


class Thread:
    def __init__(self, state: int, ident: int, is_pooled: bool = False) -> None:
        self.state, self.ident = state, ident
        #: A pool's thread runs jobs that end, so it is waited for as long as that takes.
        self.is_pooled = is_pooled
        #: The locks that it holds, and the semaphores of which it has taken the last.
        self.locks: set[object] = set()
        #: When it began to keep a thread beneath it from going on.
        self.in_the_way_since: float | None = None
        self.frames: tuple[int, int] | None = None


class Wait:
    """What a thread waits for."""

    #: Whether another thread or task may be what ends it.
    needs_others = False

    def __init__(self, is_ready: Callable[[], object], timeout: float | None = None) -> None:
        self.is_ready = is_ready
        self.thread = current
        self.deadline = None if timeout is None else time.monotonic() + timeout

    def pollables(self) -> Iterable[poll.Pollable]:
        """These tell when the host has something that could make it ready."""
        return ()

    def next_deadline(self) -> float | None:
        return self.deadline

    def can_be_turned(self) -> bool:
        return False

    def turn(self) -> None:
        """Does what the thread would do next, while it stays where it is on the stack."""

    def is_due(self) -> bool:
        deadline = self.next_deadline()
        return bool(self.is_ready()) or (deadline is not None and deadline <= time.monotonic())


main = current = Thread(shim.current_state(), _thread.get_ident())
_idents = itertools.count(main.ident + 1)
#: Each has the function that continues its thread, or starts it.
_detached: dict[Wait, Callable[[], object]] = {}
_on_stack: list[Wait] = []


def start(run: Callable[[], object], is_pooled: bool) -> Thread:
    """The thread gets its first turn when the current one waits."""
    first = Wait(lambda: True)
    first.thread = Thread(shim.new_state(), next(_idents), is_pooled)
    _detached[first] = run
    return first.thread


def wait_for(wait: Wait) -> bool:
    """Says whether it has become ready. Each other thread that can go on gets a turn, even if it is ready at once."""
    while True:
        if current is main or not _detach(wait):
            _run_others(wait)
        if wait.is_ready():
            return True
        if wait.is_due():
            # A reply that has come only now makes it due as well, and is no timeout.
            return bool(wait.is_ready())


def can_another_go_on() -> bool:
    for wait in _detached:
        if wait.is_due():
            return True
    return bool(_on_stack)


def detached_waits() -> list[Wait]:
    return list(_detached)


def _detach(wait: Wait) -> bool:
    wait.thread.frames = shim.detach_frames()
    if wait.thread.frames:
        # This function now returns to `_continue`. Its caller gets the result of `_attach` instead, in due course.
        _detached[wait] = _attach
    return False


def _attach() -> bool:
    frames, current.frames, current.in_the_way_since = current.frames, None, None
    assert frames, "only a detached thread is continued"
    shim.attach_frames(frames)
    return True


def _call_as(thread: Thread, function: Callable[[], object]) -> None:
    global current
    caller, current = current, thread
    try:
        shim.call_in_state(thread.state, function)
    finally:
        current = caller


def _continue(wait: Wait) -> None:
    _call_as(wait.thread, _detached.pop(wait))
    if not wait.thread.frames:
        shim.delete_state(wait.thread.state)


def _run_others(own: Wait) -> None:
    # A job or a task on top of this thread might wait for its lock, and then neither could go on.
    is_guarding = own.thread.locks and not own.needs_others
    beneath = [] if is_guarding else list(_on_stack)

    def others() -> list[Wait]:
        return [wait for wait in _detached if not (is_guarding and wait.thread.is_pooled)]

    has_run = False
    _on_stack.append(own)
    try:
        for wait in others():
            if wait in _detached and wait.is_due():
                has_run = True
                _continue(wait)
        for wait in beneath:
            if wait.can_be_turned() and wait.is_due():
                has_run = True
                _call_as(wait.thread, wait.turn)
    finally:
        _on_stack.pop()
    if own.is_ready():
        return
    held_up = [wait for wait in beneath if not wait.can_be_turned() and wait.is_due()]
    patience = _patience_with(own, held_up)
    if not has_run and not own.is_due():
        # A thread beneath that is yet to become due has to be noticed, too.
        _block([own, *others(), *(wait for wait in beneath if wait not in held_up)], patience)


def _patience_with(own: Wait, held_up: list[Wait]) -> float | None:
    """The time until which `own` may keep these threads beneath it from going on."""
    # A job ends in time, unless it waits for what one of them is to do.
    may_need_them = own.needs_others and any(wait.thread is main or wait.thread.locks for wait in held_up)
    if not held_up or own.thread is main or any(own.pollables()) or (own.thread.is_pooled and not may_need_them):
        return None
    since = own.thread.in_the_way_since = own.thread.in_the_way_since or time.monotonic()
    if since + _PATIENCE <= time.monotonic():
        own.thread.in_the_way_since = None
        raise RuntimeError(
            "this thread waits inside a call from C code, such as that of `map` or of a generator, where a cell cannot "
            "set it aside for the others; wait in a plain function"
        )
    return since + _PATIENCE


def _block(waits: list[Wait], patience: float | None) -> None:
    pollables = [pollable for wait in waits for pollable in wait.pollables()]
    deadlines = [it for it in [patience, *(wait.next_deadline() for wait in waits)] if it is not None]
    if deadlines:
        seconds = min(max(min(deadlines) - time.monotonic(), 0), _LONGEST_SLEEP)
        with monotonic_clock.subscribe_duration(int(seconds * 1e9)) as timer:
            poll.poll([*pollables, timer])
    elif pollables:
        poll.poll(pollables)
    else:
        raise RuntimeError("every thread and task waits for another, and nothing can wake them")
