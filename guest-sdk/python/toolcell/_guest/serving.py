"""Takes toolcell's requests, runs their handlers, and sends each reply once the work that it has left is done.

All handlers run on the main thread. A plain one runs to its end, and the `async` ones share one event loop.
"""

import asyncio
import contextvars
import gc
import inspect
import math
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from toolcell_runtime.network import descriptors
from toolcell_runtime.threads import scheduler

from . import calls, channel, methods
from .calls import Call
from .channel import Arrival, Message
from .pending_work import PendingWork

#: A reply waits this many seconds for the work that its handler has left. The rest of that goes on after it.
_REPLY_PATIENCE = 1.0
#: A reply is sent at least this long before its call's deadline.
_MARGIN = 0.1
#: The event loop waits for toolcell as for a socket with this number.
_DESCRIPTOR = 1 << 30


@dataclass
class _HeldReply:
    call: Call
    work: PendingWork
    until: float
    #: The request to finish the pending work has none until it is due.
    line: bytes | None


_held: list[_HeldReply] = []
#: A ping follows each cancellation. Each has the time by which it is answered, whatever the handler is doing.
_pings: dict[int, float] = {}
_loop: asyncio.AbstractEventLoop | None = None
_has_been_called = False


def serve(start: Callable[[], methods.Failure | None]) -> None:
    """`start` runs the tool's own modules. It does so in the first call, so that they can use what a handler can."""
    descriptors.wait_until_readable(Arrival(lambda: channel.inbox))
    if not (first := channel.inbox[0]):
        return
    calls.by_id[first["id"]] = call = Call(first, is_first=True)
    failure = start()
    if failure or first["method"] == "toolcell/describe":
        channel.write(channel.encoded({"id": call.id} | methods.after_start(first["method"], failure)))
    else:
        _serve_until(lambda: False)


def wait_for_answer(has_answer: Callable[[], bool]) -> None:
    """A person may take long, so other calls are served meanwhile where that can be done."""
    if scheduler.current is scheduler.main and not asyncio._get_running_loop() and _has_been_called:
        contextvars.Context().run(_serve_until, has_answer)


def _serve_until(is_done: Callable[[], bool]) -> None:
    while True:
        next_look = min(_send_due_replies(), _answer_pings())
        if is_done() or (channel.inbox and not channel.inbox[0]):
            return
        if channel.inbox:
            _handle(channel.inbox.popleft())
        else:
            _wait(Arrival(lambda: channel.inbox or is_done()), next_look - time.monotonic())


def _wait(arrival: Arrival, seconds: float) -> None:
    if not _loop:
        descriptors.wait_until_readable(arrival, None if seconds == math.inf else seconds)
        return
    descriptors.readers[_DESCRIPTOR] = arrival
    _loop.add_reader(_DESCRIPTOR, _loop.stop)
    timer = None if seconds == math.inf else _loop.call_later(seconds, _loop.stop)
    try:
        _loop.run_forever()
    finally:
        _loop.remove_reader(_DESCRIPTOR)
        if timer:
            timer.cancel()


def _handle(message: Message) -> None:
    global _has_been_called
    method = message["method"]
    if method == "notifications/cancelled":
        if cancelled := calls.by_id.get(message["params"]["requestId"]):
            cancelled.is_cancelled = True
            if cancelled.task:
                cancelled.task.cancel()
        return
    if method == "ping":
        _pings[message["id"]] = time.monotonic() + _REPLY_PATIENCE
        return
    call = calls.by_id[message["id"]] = calls.by_id.get(message["id"]) or Call(message, not _has_been_called)
    if method == "toolcell/finish-work":
        for held in _held:
            # One such request is enough to keep the instance running.
            held.until = held.until if held.line else 0
        _held.append(_HeldReply(call, PendingWork(None), call.deadline - _MARGIN, None))
        return
    _has_been_called = True
    token = calls.owner.set(call)
    try:
        _run(call, methods.BY_NAME[method](call.params))
    finally:
        calls.owner.reset(token)


def _run(call: Call, method: methods.Method) -> None:
    global _loop
    work = PendingWork(call)

    def reply(value: Any, error: BaseException | None) -> None:
        line = method.reply(call.id, value, error)
        _held.append(_HeldReply(call, work, min(time.monotonic() + _REPLY_PATIENCE, call.deadline - _MARGIN), line))

    async def finish(result: Awaitable[Any]) -> None:
        try:
            reply(await result, None)
        except BaseException as error:
            reply(None, error)
        asyncio.get_running_loop().stop()

    try:
        result = method.run()
        if not inspect.isawaitable(result):
            return reply(result, None)
    except BaseException as error:
        return reply(None, error)
    _loop = _loop or asyncio.new_event_loop()
    call.task = _loop.create_task(finish(result))


def _send_due_replies() -> float:
    """Gives the time at which another may be due."""
    next_look = math.inf
    for held in list(_held):
        step = held.work.next_step(_loop)
        if max(step, time.monotonic()) < held.until:
            next_look = min(next_look, step)
            continue
        _held.remove(held)
        del calls.by_id[held.call.id]
        if "sqlite3" in sys.modules:
            # A connection that a handler has dropped keeps its transaction, and its lock, until it is collected.
            gc.collect()
        if held.line and step < math.inf:
            channel.notify("toolcell/work-pending", progressToken=held.call.id)
        channel.write(held.line or channel.encoded({"id": held.call.id, "result": {"isDone": step == math.inf}}))
    return next_look


def _answer_pings() -> float:
    """toolcell stops running the instance at the answer, so a cancelled handler must have let go of its locks by then."""
    for number, until in list(_pings.items()):
        if until <= time.monotonic() or not any(call.is_cancelled for call in calls.by_id.values()):
            del _pings[number]
            channel.write(channel.encoded({"id": number, "result": {}}))
    return min(_pings.values(), default=math.inf)
