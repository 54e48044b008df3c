"""Stands in for the native part of `cryptography`, under that package's own Python code.

It has hashes, HMAC, HKDF, PBKDF2 and AES-GCM, which the MCP frameworks use. All else is a placeholder, which raises.
"""

import copy
import hashlib
import hmac
import os
from dataclasses import dataclass
from typing import Any, NoReturn

from _toolcell_shim import aes_gcm

from ..import_hook import after_import
from ..placeholder import Unavailable

IS_PARTIAL = True
_DER_SEQUENCE = 0x30


def _error(name: str, *arguments: str) -> Any:
    return getattr(__import__("cryptography.exceptions").exceptions, name)(*arguments)


def _hashlib_name(algorithm: Any) -> str:
    name = str(algorithm.name).replace("-", "_")
    if name not in hashlib.algorithms_available or hashlib.new(name).digest_size != algorithm.digest_size:
        raise Unavailable(type(algorithm).__name__, "cryptography")
    return name


class Hash:
    def __init__(self, algorithm: Any, backend: object = None) -> None:
        self.algorithm = algorithm
        self._state: Any = hashlib.new(_hashlib_name(algorithm))

    def _unfinished(self) -> Any:
        if self._state is None:
            raise _error("AlreadyFinalized", "Context was already finalized.")
        return self._state

    def update(self, data: bytes) -> None:
        self._unfinished().update(data)

    def copy(self) -> "Hash":
        twin = copy.copy(self)
        twin._state = self._unfinished().copy()
        return twin

    def finalize(self) -> bytes:
        state, self._state = self._unfinished(), None
        return bytes(state.digest())


class HMAC(Hash):
    def __init__(self, key: bytes, algorithm: Any, backend: object = None) -> None:
        self.algorithm, self._state = algorithm, hmac.new(key, digestmod=_hashlib_name(algorithm))

    def verify(self, signature: bytes) -> None:
        if not hmac.compare_digest(self.finalize(), signature):
            raise _error("InvalidSignature", "Signature did not match digest.")


class _Derivation:
    def derive(self, key_material: bytes) -> bytes:
        raise NotImplementedError

    def verify(self, key_material: bytes, expected_key: bytes) -> None:
        if not hmac.compare_digest(self.derive(key_material), expected_key):
            raise _error("InvalidKey", "Keys do not match.")


@dataclass
class HKDF(_Derivation):
    """After RFC 5869."""

    algorithm: Any
    length: int
    salt: bytes | None = None
    info: bytes | None = None
    backend: object = None

    def derive(self, key_material: bytes) -> bytes:
        name, key, block = _hashlib_name(self.algorithm), b"", b""
        if self.length > 255 * self.algorithm.digest_size:
            raise ValueError(f"Cannot derive keys larger than {255 * self.algorithm.digest_size} octets.")
        extracted = hmac.digest(self.salt or b"", key_material, name)
        while len(key) < self.length:
            block = hmac.digest(extracted, block + (self.info or b"") + bytes([len(key) // len(extracted) + 1]), name)
            key += block
        return key[: self.length]


@dataclass
class PBKDF2HMAC(_Derivation):
    algorithm: Any
    length: int
    salt: bytes
    iterations: int
    backend: object = None

    def derive(self, key_material: bytes) -> bytes:
        return hashlib.pbkdf2_hmac(_hashlib_name(self.algorithm), key_material, self.salt, self.iterations, self.length)


class AESGCM:
    def __init__(self, key: bytes) -> None:
        if len(key) not in (16, 24, 32):
            raise ValueError("AESGCM key must be 128, 192, or 256 bits.")
        self._key = bytes(memoryview(key))

    @staticmethod
    def generate_key(bit_length: int) -> bytes:
        if bit_length not in (128, 192, 256):
            raise ValueError("bit_length must be 128, 192, or 256")
        return os.urandom(bit_length // 8)

    def encrypt(self, nonce: bytes, data: bytes, associated_data: bytes | None) -> bytes:
        return self._crypt(True, nonce, data, associated_data or b"")

    def decrypt(self, nonce: bytes, data: bytes, associated_data: bytes | None) -> bytes:
        return self._crypt(False, nonce, data, associated_data or b"")

    def _crypt(self, encrypts: bool, *buffers: bytes) -> bytes:
        nonce, data, associated = (bytes(memoryview(it)) for it in buffers)
        result = aes_gcm(encrypts, self._key, nonce, data, associated)
        if result is None:
            raise _error("InvalidTag")
        return result


@dataclass(frozen=True)
class ObjectIdentifier:
    dotted_string: str


def _load_der(data: bytes, *_: object, **__: object) -> NoReturn:
    """PyJWT tries each shared secret with this, to be sure that it is no public key."""
    is_sequence = len(data) > 2 and data[0] == _DER_SEQUENCE and (data[1] > 0x80 or data[1] == len(data) - 2)
    raise Unavailable("load_der_*", "cryptography") if is_sequence else ValueError("Could not deserialize the data.")


def fill(module: Any) -> None:
    # The names are used only to show a certificate, and none can be loaded.
    module.ObjectIdentifier, module._oid_names = ObjectIdentifier, dict
    module.openssl.aead.AESGCM, module.openssl.hashes.Hash, module.openssl.hmac.HMAC = AESGCM, Hash, HMAC
    module.openssl.kdf.HKDF, module.openssl.kdf.PBKDF2HMAC = HKDF, PBKDF2HMAC
    module.openssl.keys.load_der_public_key = module.x509.load_der_x509_certificate = _load_der
    # The package's own `backends` would load OpenSSL. All that code does with the result is to pass it back.
    after_import("cryptography.hazmat.backends", lambda backends: vars(backends).update(default_backend=lambda: None))
