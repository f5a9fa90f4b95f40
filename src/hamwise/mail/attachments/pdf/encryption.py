"""Decrypting a PDF that opens without a password (ISO 32000 §7.6).

A file that does need one decrypts to noise, in which nothing is found.
"""

import hashlib
from itertools import count
from struct import pack
from typing import Any

from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from hamwise.mail.attachments.budget import Budget

_EMPTY_PASSWORD = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
_BLOCK = 16
_STEPS_PER_CIPHER = 40


class Encryption:
    def __init__(self, settings: dict[str, Any], file_id: bytes, budget: Budget) -> None:
        self._settings, self._budget = settings, budget
        budget.spend(100 + len(file_id) // 128)
        is_old = settings["R"] < 5
        self._key = _old_key(settings, file_id) if is_old else _new_key(settings, budget)

    def with_strings_decrypted(self, value: Any, label: tuple[int, int]) -> Any:
        if isinstance(value, dict):
            return {name: self.with_strings_decrypted(item, label) for name, item in value.items()}
        if isinstance(value, list):
            return [self.with_strings_decrypted(item, label) for item in value]
        return self.decrypted(value, label, is_stream=False) if isinstance(value, bytes) else value

    def decrypted(self, data: bytes, label: tuple[int, int], *, is_stream: bool) -> bytes:
        """`label` is the number and the generation of the object that holds the data."""
        self._budget.spend(_STEPS_PER_CIPHER + len(data) // 128)
        method, key = "V2", self._key
        if self._settings.get("V", 0) >= 4:
            name = self._settings.get("StmF" if is_stream else "StrF")
            method = self._settings.get("CF", {}).get(name, {}).get("CFM", "None")
        if method == "None":
            return data
        if method != "AESV3":
            salt = pack("<I", label[0])[:3] + pack("<H", label[1]) + b"sAlT" * (method == "AESV2")
            key = _md5(key + salt)[: len(key) + 5]
        if method == "V2":
            return Cipher(ARC4(key), None).decryptor().update(data)
        if len(data) < 2 * _BLOCK:
            return b""
        padded = _aes(key, data[:_BLOCK]).decryptor().update(data[_BLOCK:])
        return padded[: -padded[-1]]


def _old_key(settings: dict[str, Any], file_id: bytes) -> bytes:
    version = settings.get("V", 0)
    size = 16 if version >= 4 else int(settings.get("Length", 40)) // 8 if version >= 2 else 5
    seed: bytes = (
        _EMPTY_PASSWORD + settings["O"][:32] + pack("<I", int(settings["P"]) % 2**32) + file_id
    )
    if settings["R"] >= 4 and "EncryptMetadata" in settings:
        seed += b"\xff" * 4 * (settings["EncryptMetadata"].word == b"false")
    for _ in range(51 if settings["R"] >= 3 else 1):
        seed = _md5(seed)[:size]
    return seed


def _new_key(settings: dict[str, Any], budget: Budget) -> bytes:
    key = hashlib.sha256(settings["U"][40:48]).digest()
    for rounds in count(1) if settings["R"] >= 6 else ():
        budget.spend(_STEPS_PER_CIPHER)
        mixed = _aes(key[:_BLOCK], key[_BLOCK:32]).encryptor().update(key * 64)
        key = hashlib.new(("sha256", "sha384", "sha512")[sum(mixed[:_BLOCK]) % 3], mixed).digest()
        if rounds >= 64 and mixed[-1] <= rounds - 32:
            break
    return _aes(key[:32], bytes(_BLOCK)).decryptor().update(settings["UE"][:32])


def _aes(key: bytes, start: bytes) -> Cipher[modes.CBC]:
    return Cipher(algorithms.AES(key), modes.CBC(start))


def _md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()
