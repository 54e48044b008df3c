"""Adds to `hashlib` what it has only with OpenSSL."""

import hashlib
import hmac


def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
    """After RFC 8018, section 5.2."""
    size = hashlib.new(hash_name).digest_size
    length, key = size if dklen is None else dklen, b""
    if iterations < 1 or length < 1:
        raise ValueError("the iterations and the key's length must be greater than 0")
    while len(key) < length:
        link, block = bytes(salt) + (len(key) // size + 1).to_bytes(4), 0
        for _ in range(iterations):
            link = hmac.digest(password, link, hash_name)
            block ^= int.from_bytes(link)
        key += block.to_bytes(size)
    return key[:length]


def install() -> None:
    hashlib.pbkdf2_hmac = pbkdf2_hmac  # type: ignore[assignment]
