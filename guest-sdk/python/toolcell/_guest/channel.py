"""The messages to and from toolcell, on the standard streams. docs/architecture.md describes them."""

import itertools
import json
import os
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

from toolcell_runtime.network import descriptors

Message = dict[str, Any]

#: The requests and notifications that are yet to be handled. A message without a method stands for the end of the input.
inbox: deque[Message] = deque()
_replies: dict[int, Message] = {}
_ids = itertools.count(1)
#: The tool may put other streams into `sys`.
_input, _lines = descriptors.readers[0], sys.stdin.buffer
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
_has_ended = False
#: This is the first line of the input. It tells a message from what the tool prints.
_mark = b""
#: No call can be served until these questions have their answers.
_blocking: set[int] = set()


class Refusal(Exception):
    """toolcell has answered a request with an error."""

    def __init__(self, error: Message) -> None:
        super().__init__(error["message"])
        self.kind: str = error.get("kind", "failed")


class Arrival:
    """Something that a thread or an event loop can wait for, and that the next message may bring about."""

    def __init__(self, has_arrived: Callable[[], object]) -> None:
        self._has_arrived = has_arrived
        self.pollables = _input.pollables

    def is_readable(self) -> bool:
        _receive()
        return _has_ended or bool(self._has_arrived())


def encoded(message: Message) -> bytes:
    """Half of a surrogate pair becomes an escape, which toolcell mends."""
    return b"%b%b\n" % (_mark, _encode(message).encode(errors="backslashreplace"))


def write(line: bytes) -> None:
    unwritten = memoryview(line)
    while unwritten:
        unwritten = unwritten[os.write(1, unwritten) :]


def notify(method: str, **params: object) -> None:
    write(encoded({"method": f"notifications/{method}", "params": params}))


def request(method: str, params: Message, wait: Callable[[Callable[[], bool]], object] | None = None) -> Any:
    """`wait` may do other work until its argument says that the answer is there."""
    number = next(_ids)
    write(encoded({"id": number, "method": f"toolcell/{method}", "params": params}))
    if wait:
        wait(lambda: number in _replies)
        _blocking.add(number)
    descriptors.wait_until_readable(Arrival(lambda: number in _replies))
    _blocking.discard(number)
    reply = _replies.pop(number, {"error": {"message": "toolcell is stopping this instance"}})
    if "error" in reply:
        raise Refusal(reply["error"])
    return reply["result"]


def _receive() -> None:
    global _has_ended, _mark
    while not _has_ended and _input.is_readable():
        line = _lines.readline()
        if line and not _mark:
            _mark = line.rstrip()
            continue
        message = json.loads(line) if line else {}
        if not line:
            _has_ended = True
            inbox.append(message)
        elif "method" not in message:
            _replies[message["id"]] = message
        elif message["method"] == "ping" and _blocking - _replies.keys():
            write(encoded({"id": message["id"], "result": {}}))
        else:
            inbox.append(message)
