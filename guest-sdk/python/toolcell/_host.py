"""What the SDK needs of the host. In a component that is toolcell, and anywhere else a stand-in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


class CallError(Exception):
    """Another tool gave no result."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        #: `not-found`, `invalid-arguments`, `input-required`, `busy`, `limit`, `fault` or `failed`.
        self.kind = kind


class InputRequired(BaseException):
    """The stand-in has no answer. It is no `Exception`, so that a tool's own `except Exception` lets it pass."""

    def __init__(self, key: str, method: str, params: dict[str, Any]) -> None:
        super().__init__(f"the question {key!r} has no answer yet")
        self.key = key
        self.request = {"method": method, "params": params}


@dataclass
class Host:
    """The stand-in. It keeps what it is told, for a test to look at."""

    progresses: list[tuple[float, float | None, str | None]] = field(default_factory=list)
    logs: list[tuple[str, Any]] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    #: The client's results, by the keys of their questions.
    answers: dict[str, Any] = field(default_factory=dict)
    #: By bucket and key.
    store: dict[tuple[str, str], bytes] = field(default_factory=dict)
    request_meta: dict[str, Any] = field(default_factory=dict)
    caller_name: str | None = None
    #: The other tools by name. Each takes the arguments, and gives a whole result.
    tools: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = field(default_factory=dict)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self.progresses.append((done, total, message))

    def log(self, level: str, data: object) -> None:
        self.logs.append((level, data))

    def resource_updated(self, uri: str) -> None:
        self.updated.append(uri)

    def meta(self) -> dict[str, Any]:
        return self.request_meta

    def caller(self) -> str | None:
        return self.caller_name

    def time_left(self) -> float:
        return 30.0

    def is_new(self) -> bool:
        return True

    def list_tools(self) -> list[dict[str, Any]]:
        return [{"name": name, "inputSchema": {"type": "object"}} for name in self.tools]

    def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if name not in self.tools:
            raise CallError("not-found", f"the stand-in's `tools` has no {name!r}")
        return self.tools[name](arguments)

    def ask(self, key: str, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if key not in self.answers:
            raise InputRequired(key, method, params)
        return dict(self.answers[key])

    def can_ask(self, kind: str) -> bool:
        return True

    def get(self, bucket: str, key: str) -> bytes | None:
        return self.store.get((bucket, key))

    def put(self, bucket: str, key: str, value: bytes | None) -> None:
        if value is None:
            self.store.pop((bucket, key), None)
        else:
            self.store[bucket, key] = value

    def keys(self, bucket: str) -> list[str]:
        return sorted(key for name, key in self.store if name == bucket)

    def increment(self, bucket: str, key: str, delta: int) -> int:
        count = int(self.get(bucket, key) or 0) + delta
        self.put(bucket, key, str(count).encode())
        return count


current = Host()
