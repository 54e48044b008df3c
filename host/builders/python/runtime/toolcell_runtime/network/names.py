"""Looks names up through the host, and remembers them, since a request is granted by its name and not by its address."""

import _socket
import ipaddress
from typing import Any

_look_up = _socket.getaddrinfo
_SERVICES = {"http": 80, "https": 443}
_names_of: dict[str, set[str]] = {}


def is_at(name: str, address: str) -> bool:
    return name == address or name.lower() in _names_of.get(address, ())


def addresses_of(host: str | bytes | None) -> list[str]:
    name = host.decode() if isinstance(host, bytes) else host or "localhost"
    try:
        return [str(ipaddress.ip_address(name))]
    except ValueError:
        name = name.encode("idna").decode().lower()
    try:
        found = (
            ["127.0.0.1"]
            if name == "localhost"
            else [str(it[4][0]) for it in _look_up(name, None, 0, _socket.SOCK_STREAM)]
        )
    except _socket.gaierror as error:
        raise _socket.gaierror(_socket.EAI_NONAME, f"Name or service not known: {name} ({error})") from None
    except OSError as error:
        raise _socket.gaierror(_socket.EAI_FAIL, f"the request to {name} is not granted ({error})") from None
    for address in found:
        _names_of.setdefault(address, set()).add(name)
    return list(dict.fromkeys(found))


def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> list[Any]:
    service: Any = port.decode() if isinstance(port, bytes) else port or 0
    number, found = _SERVICES.get(service) or int(service), []
    if flags & _socket.AI_NUMERICHOST:
        return _look_up(host, number, family, type, proto, flags)
    for address in addresses_of(host):
        its_family, place = (
            (_socket.AF_INET6, (address, number, 0, 0)) if ":" in address else (_socket.AF_INET, (address, number))
        )
        for kind, protocol in ((_socket.SOCK_STREAM, _socket.IPPROTO_TCP), (_socket.SOCK_DGRAM, _socket.IPPROTO_UDP)):
            if family in (0, its_family) and type in (0, kind) and proto in (0, protocol):
                found.append((its_family, kind, protocol, "", place))
    if not found:
        raise _socket.gaierror(_socket.EAI_NONAME, "Name or service not known")
    return found


def gethostbyname_ex(name: str) -> tuple[str, list[str], list[str]]:
    return name, [], [it[4][0] for it in getaddrinfo(name, 0, _socket.AF_INET, _socket.SOCK_STREAM)]


def gethostbyname(name: str) -> str:
    return gethostbyname_ex(name)[2][0]


def gethostbyaddr(address: str) -> tuple[str, list[str], list[str]]:
    if address in ("localhost", "127.0.0.1"):
        return "localhost", [], ["127.0.0.1"]
    raise _socket.herror(1, "a cell cannot look up the name of an address")
