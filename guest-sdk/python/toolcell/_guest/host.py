"""toolcell, through requests on the standard streams."""

import base64
import time
from typing import Any

from .._content import ToolError
from .._host import CallError, Host
from .._types import plain
from . import calls, channel, serving
from .channel import Refusal


class Toolcell(Host):
    def progress(self, done: float, total: float | None, message: str | None) -> None:
        _notify("progress", progress=float(done), total=None if total is None else float(total), message=message)

    def log(self, level: str, data: object) -> None:
        _notify("message", level=level, data=plain(data))

    def resource_updated(self, uri: str) -> None:
        _notify("resources/updated", uri=uri)

    def meta(self) -> dict[str, Any]:
        return dict(_request("meta"))

    def caller(self) -> str | None:
        return calls.current().params.get("caller")

    def time_left(self) -> float:
        return max(calls.current().deadline - time.monotonic(), 0)

    def is_new(self) -> bool:
        return calls.current().is_first

    def list_tools(self) -> list[dict[str, Any]]:
        return list(_use_tools("list-tools"))

    def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return dict(_use_tools("call-tool", name=name, arguments=plain(arguments)))

    def ask(self, key: str, method: str, params: dict[str, Any]) -> dict[str, Any]:
        call = calls.current()
        question = {"call": call.id, "key": key, "method": method, "params": plain(params)}
        try:
            answered = channel.request("ask", question, serving.wait_for_answer)
        except Refusal as refusal:
            raise ToolError(f"the question {key!r} has no answer: {refusal}") from None
        call.set_time_left(answered["timeLeft"])
        return dict(answered["answer"])

    def can_ask(self, kind: str) -> bool:
        return bool(_request("can-ask", kind=kind))

    def get(self, bucket: str, key: str) -> bytes | None:
        value = _use_store("get", bucket=bucket, key=key)["value"]
        return None if value is None else base64.b64decode(value)

    def put(self, bucket: str, key: str, value: bytes | None) -> None:
        _use_store("put", bucket=bucket, key=key, value=None if value is None else base64.b64encode(value).decode())

    def keys(self, bucket: str) -> list[str]:
        page = _use_store("keys", bucket=bucket)
        keys = list(page["keys"])
        while page["hasMore"]:
            page = _use_store("keys", bucket=bucket, skip=len(keys))
            keys += page["keys"]
        return keys

    def increment(self, bucket: str, key: str, delta: int) -> int:
        if delta < 0:
            raise ValueError("a counter can only grow")
        return int(_use_store("increment", bucket=bucket, key=key, delta=delta)["number"])


def _notify(method: str, **params: object) -> None:
    channel.notify(method, progressToken=calls.current().id, **params)


def _request(method: str, **params: object) -> Any:
    return channel.request(method, params | {"call": calls.current().id})


def _use_tools(method: str, **params: object) -> Any:
    try:
        return _request(method, **params)
    except Refusal as refusal:
        raise CallError(refusal.kind, str(refusal)) from None


def _use_store(method: str, **params: object) -> Any:
    try:
        return _request(method, **params)
    except Refusal as refusal:
        raise (PermissionError if refusal.kind == "denied" else OSError)(str(refusal)) from None
