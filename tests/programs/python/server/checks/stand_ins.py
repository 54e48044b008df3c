"""The expected values are the test vectors of RFC 5869, RFC 6070 and the GCM specification."""

import hashlib
import subprocess

import jwt
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from . import raises


def keys_are_derived():
    derived = HKDF(hashes.SHA256(), 42, bytes(range(13)), bytes(range(0xF0, 0xFA))).derive(b"\x0b" * 22)
    assert derived.hex() == "3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865"
    assert hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2).hex() == "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957"


def aes_gcm_encrypts_and_refuses_a_forgery():
    cipher, nonce = AESGCM(bytes(32)), bytes(12)
    sealed = cipher.encrypt(nonce, bytes(16), None)
    assert sealed.hex() == "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919"
    assert cipher.decrypt(nonce, sealed, None) == bytes(16)
    for data, associated in [(sealed, b"other"), (sealed[:-1] + b"x", None), (b"short", None)]:
        with raises(InvalidTag):
            cipher.decrypt(nonce, data, associated)


def signatures_are_checked():
    with raises(InvalidSignature):
        hmac.HMAC(b"key", hashes.SHA256()).verify(bytes(32))
    token = jwt.encode({"sub": "ada"}, "0" * 32)
    assert jwt.decode(token, "0" * 32, ["HS256"]) == {"sub": "ada"}
    with raises(jwt.InvalidSignatureError):
        jwt.decode(token, "1" * 32, ["HS256"])


def a_program_that_is_not_there_is_not_found():
    with raises(FileNotFoundError):
        subprocess.run(["no-such-program"], check=False)
