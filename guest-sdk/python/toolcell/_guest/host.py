"""toolcell, through the component's imports."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from componentize_py_types import Err
from wit_world.imports import atomics, call, caller, calls, changes, instance, store

from .._host import CallError, Host
from .._types import to_json


class Toolcell(Host):
    def progress(self, done: float, total: float | None, message: str | None) -> None:
        call.progress(float(done), None if total is None else float(total), message)

    def log(self, level: str, data: object) -> None:
        call.log(call.Level[level.upper()], to_json(data))

    def resource_updated(self, uri: str) -> None:
        changes.resource_updated(uri)

    def meta(self) -> dict[str, Any]:
        return dict(json.loads(call.meta()))

    def caller(self) -> str | None:
        return caller.name()

    def time_left(self) -> float:
        return caller.time_left()

    def is_new(self) -> bool:
        return instance.is_new()

    def list_tools(self) -> list[dict[str, Any]]:
        return list(_parsed(calls.list_tools))

    def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        # Half of a surrogate pair would trap on its way out, unless it is written as an escape.
        escaped = to_json(arguments).encode(errors="backslashreplace").decode()
        return dict(_parsed(lambda: calls.call_tool(name, escaped)))

    def answer(self, key: str) -> dict[str, Any] | None:
        answer = call.answer(key)
        return None if answer is None else dict(json.loads(answer))

    def can_ask(self, kind: str) -> bool:
        return call.can_ask(kind)

    def get(self, bucket: str, key: str) -> bytes | None:
        with _open(bucket) as opened:
            return opened.get(key)

    def put(self, bucket: str, key: str, value: bytes | None) -> None:
        with _open(bucket) as opened:
            if value is None:
                opened.delete(key)
            else:
                opened.set(key, value)

    def keys(self, bucket: str) -> list[str]:
        with _open(bucket) as opened:
            pages = [opened.list_keys(None)]
            while pages[-1].cursor is not None:
                pages.append(opened.list_keys(pages[-1].cursor))
            return [key for page in pages for key in page.keys]

    def increment(self, bucket: str, key: str, delta: int) -> int:
        if delta < 0:
            raise ValueError("a counter can only grow")
        with _open(bucket) as opened:
            return atomics.increment(opened, key, delta)


def _parsed(request: Callable[[], str]) -> Any:
    try:
        return json.loads(request())
    except Err as error:
        raise CallError(error.value.kind, error.value.message) from None


@contextmanager
def _open(name: str) -> Iterator[store.Bucket]:
    try:
        with store.open(name) as bucket:
            yield bucket
    except Err as error:
        cause = error.value
    else:
        return
    if isinstance(cause, store.Error_Other):
        raise OSError(cause.value)
    raise PermissionError("the key-value store is not granted")
