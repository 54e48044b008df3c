"""Takes the place of `_socket.socket`. An HTTP library can connect one, and nothing else can."""

import _socket
import errno
import itertools
import re
import select
import sys
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NoReturn

from . import descriptors, names
from .connection import Connection

#: A connection is only made with the first request. Other code might take `connect` as proof that a port is open.
_HTTP_LIBRARY = re.compile(r"\b(aiohappyeyeballs|aiohttp|http\.client|httpcore2?|httplib2|tornado|urllib3)\b")
#: httpcore sets this, as anyio connects for it in a task that has none of its frames.
is_connecting_for_http = ContextVar("is_connecting_for_http", default=False)
_RealSocket = _socket.socket
#: No file gets a descriptor this high.
_numbers = itertools.count(1 << 20)


class _Endpoint:
    """What a descriptor stands for. It passes from one socket object to another when TLS begins."""

    connection: Connection | None = None

    def is_readable(self) -> bool:
        return self.connection is None or self.connection.is_readable()

    def pollables(self) -> list[Any]:
        return self.connection.pollables() if self.connection else []


def _refuse(what: str) -> NoReturn:
    raise PermissionError(errno.EACCES, f"a cell has no raw sockets, so it cannot {what}; use an HTTP library")


class Socket:
    __slots__ = ("_family", "_number", "_options", "_type", "proto", "timeout")

    def __new__(cls, *_: object, **__: object) -> Any:
        self = super().__new__(cls)
        self._number = -1
        return self

    def __init__(
        self, family: int = _socket.AF_INET, type: int = _socket.SOCK_STREAM, proto: int = 0, fileno: int | None = None
    ) -> None:
        self._family, self._type, self.proto = family, type & ~(_socket.SOCK_NONBLOCK | _socket.SOCK_CLOEXEC), proto
        self.timeout = _socket.getdefaulttimeout()
        self._options: dict[tuple[int, int], Any] = {(_socket.SOL_SOCKET, _socket.SO_TYPE): self._type}
        self._number = next(_numbers) if fileno is None else fileno
        descriptors.readers.setdefault(self._number, _Endpoint())

    @property
    def family(self) -> int:
        return self._family

    @property
    def type(self) -> int:
        return self._type

    def _endpoint(self) -> _Endpoint:
        endpoint = descriptors.readers.get(self._number)
        if not isinstance(endpoint, _Endpoint):
            raise OSError(errno.EBADF, "Bad file descriptor")
        return endpoint

    def _connection(self) -> Connection:
        if connection := self._endpoint().connection:
            return connection
        raise OSError(errno.ENOTCONN, "Transport endpoint is not connected")

    def connect(self, address: Any) -> None:
        if self._type != _socket.SOCK_STREAM or not isinstance(address, tuple) or not _is_for_http():
            # The host refuses this, and puts it on record.
            with suppress(OSError):
                _RealSocket().close()
            _refuse("connect one")
        self._endpoint().connection = Connection(names.addresses_of(address[0])[0], address[1])

    def connect_ex(self, address: Any) -> int:
        self.connect(address)
        return 0

    def bind(self, *_: object) -> NoReturn:
        _refuse("listen on a port")

    def sendto(self, *_: object) -> NoReturn:
        _refuse("send a datagram")

    listen = _accept = bind
    recvfrom = recvfrom_into = sendto

    def send(self, data: Any, flags: int = 0) -> int:
        self._connection().write(whole := bytes(data))
        return len(whole)

    def sendall(self, data: Any, flags: int = 0) -> None:
        Socket.send(self, data)

    def recv(self, size: int, flags: int = 0) -> bytes:
        connection = self._connection()
        if not connection.is_readable():
            if self.timeout == 0 or flags & _socket.MSG_DONTWAIT:
                raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")
            if not descriptors.wait_until_readable(connection, self.timeout):
                raise TimeoutError("timed out")
        return connection.read(size, peeks=bool(flags & _socket.MSG_PEEK))

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        view = memoryview(buffer).cast("B")
        data = Socket.recv(self, nbytes or len(view), flags)
        view[: len(data)] = data
        return len(data)

    def getpeername(self) -> tuple[Any, ...]:
        connection = self._connection()
        return (connection.address, connection.port, *((0, 0) if ":" in connection.address else ()))

    def getsockname(self) -> tuple[Any, ...]:
        return ("::", 0, 0, 0) if self._family == _socket.AF_INET6 else ("0.0.0.0", 0)

    def setsockopt(self, level: int, option: int, value: object, *_: object) -> None:
        self._options[level, option] = value

    def getsockopt(self, level: int, option: int, *_: object) -> Any:
        return self._options.get((level, option), 0)

    def settimeout(self, timeout: float | None) -> None:
        self.timeout = None if timeout is None else float(timeout)

    def gettimeout(self) -> float | None:
        return self.timeout

    def setblocking(self, blocks: bool) -> None:
        self.timeout = None if blocks else 0.0

    def getblocking(self) -> bool:
        return self.timeout != 0

    def fileno(self) -> int:
        return self._number

    def detach(self) -> int:
        number, self._number = self._number, -1
        return number

    def shutdown(self, how: int) -> None:
        if how != _socket.SHUT_WR:
            self._connection().close()

    def close(self) -> None:
        endpoint = descriptors.readers.pop(Socket.detach(self), None)
        if isinstance(endpoint, _Endpoint) and endpoint.connection:
            endpoint.connection.close()

    def __del__(self) -> None:
        Socket.close(self)


def _is_for_http() -> bool:
    frame: Any = sys._getframe()
    while frame and not _HTTP_LIBRARY.search(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return bool(frame) or is_connecting_for_http.get()


def install() -> None:
    assert "socket" not in sys.modules and "selectors" not in sys.modules, "they keep what they find here"
    vars(_socket).update(
        AF_UNIX=3,
        SocketType=Socket,
        getaddrinfo=names.getaddrinfo,
        gethostbyaddr=names.gethostbyaddr,
        gethostbyname=names.gethostbyname,
        gethostbyname_ex=names.gethostbyname_ex,
        gethostname=lambda: "localhost",
        socket=Socket,
    )
    select.select = descriptors.select
    del select.poll
