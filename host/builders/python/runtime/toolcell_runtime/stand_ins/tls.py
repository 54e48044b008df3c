"""Stands in for `_ssl`. It encrypts nothing: it tells the socket to use HTTPS, and the host does the rest.

The host checks each server's certificate and name, whatever a context says. It works on no other transport.
"""

import errno
import os
import re
import weakref
from types import ModuleType
from typing import Any, NoReturn

from ..layout import SITE
from ..network.connection import START_TLS
from ..network.sockets import Socket

IS_PARTIAL = False

# These have the values that they have in OpenSSL 3.
_CONSTANTS = """
    CERT_NONE=0 CERT_OPTIONAL=1 CERT_REQUIRED=2 ENCODING_PEM=1 ENCODING_DER=2 HOSTFLAG_NEVER_CHECK_SUBJECT=0x20
    PROTOCOL_SSLv23=2 PROTOCOL_TLS=2 PROTOCOL_TLSv1=3 PROTOCOL_TLSv1_1=4 PROTOCOL_TLSv1_2=5 PROTOCOL_TLS_CLIENT=16
    PROTOCOL_TLS_SERVER=17 PROTO_MINIMUM_SUPPORTED=-2 PROTO_MAXIMUM_SUPPORTED=-1 PROTO_SSLv3=0x300 PROTO_TLSv1=0x301
    PROTO_TLSv1_1=0x302 PROTO_TLSv1_2=0x303 PROTO_TLSv1_3=0x304 OP_ALL=0x80000050 OP_NO_SSLv2=0 OP_NO_SSLv3=0x2000000
    OP_NO_TLSv1=0x4000000 OP_NO_TLSv1_1=0x10000000 OP_NO_TLSv1_2=0x8000000 OP_NO_TLSv1_3=0x20000000 OP_NO_TICKET=0x4000
    OP_NO_COMPRESSION=0x20000 OP_NO_RENEGOTIATION=0x40000000 OP_LEGACY_SERVER_CONNECT=4 OP_IGNORE_UNEXPECTED_EOF=0x80
    OP_CIPHER_SERVER_PREFERENCE=0x400000 OP_SINGLE_DH_USE=0 OP_SINGLE_ECDH_USE=0 VERIFY_DEFAULT=0 VERIFY_CRL_CHECK_LEAF=4
    VERIFY_CRL_CHECK_CHAIN=12 VERIFY_X509_STRICT=0x20 VERIFY_X509_TRUSTED_FIRST=0x8000 VERIFY_X509_PARTIAL_CHAIN=0x80000
    SSL_ERROR_SSL=1 SSL_ERROR_WANT_READ=2 SSL_ERROR_WANT_WRITE=3 SSL_ERROR_SYSCALL=5 SSL_ERROR_ZERO_RETURN=6
    SSL_ERROR_EOF=8 ALERT_DESCRIPTION_INTERNAL_ERROR=80 OPENSSL_VERSION_NUMBER=0x30000000
"""
_PURPOSES = {
    "1.3.6.1.5.5.7.3.1": (129, "serverAuth", "TLS Web Server Authentication"),
    "1.3.6.1.5.5.7.3.2": (130, "clientAuth", "TLS Web Client Authentication"),
}
_ERRORS = ["SSLEOFError", "SSLSyscallError", "SSLWantWriteError", "SSLZeroReturnError"]
_PROTOCOL_TLS_CLIENT, _CERT_REQUIRED, _SSL_ERROR_WANT_READ = 16, 2, 2


class SSLError(OSError):
    library = reason = None


class SSLWantReadError(SSLError):
    pass


def _refuse(what: str) -> NoReturn:
    raise SSLError(errno.ENOTSUP, f"the host does the TLS of a cell, so its code cannot {what}")


def _setting(default: object) -> property:
    """`ssl.SSLContext` builds on these as properties."""
    key = object()
    return property(
        lambda self: self._settings.get(key, default), lambda self, value: self._settings.update({key: value})
    )


class MemoryBIO:
    def __init__(self) -> None:
        self._data, self._has_ended = bytearray(), False

    @property
    def pending(self) -> int:
        return len(self._data)

    @property
    def eof(self) -> bool:
        return self._has_ended and not self._data

    def read(self, size: int = -1) -> bytes:
        data = bytes(self._data if size < 0 else self._data[:size])
        del self._data[: len(data)]
        return data

    def write(self, data: Any) -> int:
        self._data += data
        return memoryview(data).nbytes

    def write_eof(self) -> None:
        self._has_ended = True


class _SSLContext:
    options, verify_flags, verify_mode = _setting(0), _setting(0), _setting(0)
    minimum_version, maximum_version = _setting(0x303), _setting(-1)
    protocol, check_hostname, _msg_callback = _setting(2), _setting(False), _setting(None)
    post_handshake_auth, sni_callback, keylog_filename, _host_flags = False, None, None, 0
    _settings: dict[object, object]
    _has_client_certificate = False

    def __new__(cls, protocol: int) -> Any:
        self: Any = super().__new__(cls)
        self._settings = {}
        base: Any = _SSLContext
        base.protocol.__set__(self, protocol)
        if protocol == _PROTOCOL_TLS_CLIENT:
            base.verify_mode.__set__(self, _CERT_REQUIRED)
            base.check_hostname.__set__(self, True)
        return self

    def __init__(self, *_: object, **__: object) -> None:
        """`__new__` has done all."""

    def load_verify_locations(self, *_: object, **__: object) -> None:
        """The host trusts the system's certificates, and those that `[outbound]` names."""

    set_default_verify_paths = set_ciphers = set_ecdh_curve = _set_alpn_protocols = load_verify_locations

    def load_cert_chain(self, *_: object, **__: object) -> None:
        self._has_client_certificate = True

    def get_ca_certs(self, binary_form: bool = False) -> list[object]:
        return []

    def cert_store_stats(self) -> dict[str, int]:
        return {"x509": 0, "crl": 0, "x509_ca": 0}

    def _wrap_socket(
        self, socket: Socket, server_side: bool, server_hostname: str | None = None, **_: object
    ) -> "_Channel":
        return _Channel(self, server_side, server_hostname, _OnSocket(socket), _OnSocket(socket))

    def _wrap_bio(
        self,
        incoming: MemoryBIO,
        outgoing: MemoryBIO,
        server_side: bool,
        server_hostname: str | None = None,
        **_: object,
    ) -> "_Channel":
        return _Channel(self, server_side, server_hostname, incoming, outgoing)


class _OnSocket:
    """Gives a socket the methods of a `MemoryBIO`. The socket owns the channel, so the reference to it is weak."""

    eof, pending = True, 0

    def __init__(self, socket: Socket) -> None:
        self._socket = weakref.ref(socket)

    def read(self, size: int) -> bytes:
        try:
            return Socket.recv(self._socket(), size)  # type: ignore[arg-type]
        except BlockingIOError:
            raise SSLWantReadError(_SSL_ERROR_WANT_READ, "The operation did not complete (read)") from None

    def write(self, data: Any) -> int:
        return Socket.send(self._socket(), data)  # type: ignore[arg-type]


class _Channel:
    session, session_reused, server_side = None, False, False

    def __init__(
        self, context: _SSLContext, is_server: bool, hostname: str | None, incoming: Any, outgoing: Any
    ) -> None:
        if is_server or context._has_client_certificate:
            _refuse("present a certificate")
        self.context, self.server_hostname = context, hostname
        self._incoming, self._outgoing = incoming, outgoing
        self._has_asked = self._is_established = False

    def do_handshake(self) -> None:
        if not self._has_asked:
            self._has_asked = True
            self._outgoing.write(START_TLS)
        if not self._is_established:
            self._is_established = self._receive(len(START_TLS)) == START_TLS or _refuse("use it but for HTTPS")

    def _receive(self, size: int) -> bytes:
        data: bytes = self._incoming.read(size)
        if not data and size and not self._incoming.eof:
            raise SSLWantReadError(_SSL_ERROR_WANT_READ, "The operation did not complete (read)")
        return data

    def read(self, size: int, buffer: Any = None) -> bytes | int:
        self.do_handshake()
        if buffer is None:
            return self._receive(size)
        view = memoryview(buffer).cast("B")
        data = self._receive(min(size, len(view)) if size > 0 else len(view))
        view[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        self.do_handshake()
        return int(self._outgoing.write(data))

    def pending(self) -> int:
        return int(self._incoming.pending)

    def getpeercert(self, binary_form: bool = False) -> dict[str, object] | None:
        """It has the one thing that is known here: the host sends nothing unless the certificate is for this name."""
        kind = "IP Address" if re.fullmatch(r"[\d.]+|.*:.*", self.server_hostname or "") else "DNS"
        return None if binary_form else {"subjectAltName": ((kind, self.server_hostname),)}

    def selected_alpn_protocol(self) -> str:
        return "http/1.1"

    def shutdown(self, *_: object) -> None:
        """Nothing is known of the host's own connection, and nothing is to be done to it."""

    cipher = compression = get_channel_binding = get_unverified_chain = get_verified_chain = shutdown
    shared_ciphers = version = shutdown


def fill(module: ModuleType) -> None:
    names = vars(module)
    names.update((name, int(value, 0)) for name, _, value in (it.partition("=") for it in _CONSTANTS.split()))
    names.update((f"HAS_{name}", True) for name in ["ALPN", "ECDH", "SNI", "TLSv1_2", "TLSv1_3"])
    names.update((f"HAS_{name}", False) for name in ["NPN", "PHA", "PSK", "SSLv2", "SSLv3", "TLSv1", "TLSv1_1"])
    names.update((name, type(name, (SSLError,), {})) for name in _ERRORS)
    names.update(
        # urllib3 refuses to be imported with another library or an older version.
        OPENSSL_VERSION="OpenSSL 3.0.0 (toolcell's stand-in)",
        OPENSSL_VERSION_INFO=(3, 0, 0, 0, 0),
        _OPENSSL_API_VERSION=(3, 0, 0, 0, 0),
        _DEFAULT_CIPHERS="",
        MemoryBIO=MemoryBIO,
        RAND_add=lambda *_: None,
        RAND_bytes=os.urandom,
        RAND_status=lambda: True,
        SSLCertVerificationError=type("SSLCertVerificationError", (SSLError, ValueError), {}),
        SSLError=SSLError,
        SSLSession=type("SSLSession", (), {}),
        SSLWantReadError=SSLWantReadError,
        _SSLContext=_SSLContext,
        get_default_verify_paths=lambda: ("SSL_CERT_FILE", f"{SITE}/certifi/cacert.pem", "SSL_CERT_DIR", SITE),
        nid2obj=lambda _: _refuse("look up an object's id"),
        txt2obj=lambda oid, name: (*_PURPOSES[oid], oid),
    )
