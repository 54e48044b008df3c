"""Data that outlives a call. It needs the grant `keyvalue`."""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from . import _host
from ._types import to_json


class Bucket(MutableMapping[str, Any]):
    """A mapping whose values are stored as JSON. A value is a copy, so assign it again after you change it.

    It holds nothing itself, so it may be a module's global.
    """

    def __init__(self, name: str = "default") -> None:
        self.name = name

    def __getitem__(self, key: str) -> Any:
        stored = self.get_bytes(key)
        if stored is None:
            raise KeyError(key)
        return json.loads(stored)

    def __setitem__(self, key: str, value: object) -> None:
        self.set_bytes(key, to_json(value).encode(errors="backslashreplace"))

    def __delitem__(self, key: str) -> None:
        if self.get_bytes(key) is None:
            raise KeyError(key)
        _host.current.put(self.name, key, None)

    def __iter__(self) -> Iterator[str]:
        return iter(_host.current.keys(self.name))

    def __len__(self) -> int:
        return len(_host.current.keys(self.name))

    def get_bytes(self, key: str) -> bytes | None:
        return _host.current.get(self.name, key)

    def set_bytes(self, key: str, value: bytes) -> None:
        _host.current.put(self.name, key, value)

    def increment(self, key: str, delta: int = 1) -> int:
        """Adds to a counter atomically, and gives its new value."""
        return _host.current.increment(self.name, key, delta)
