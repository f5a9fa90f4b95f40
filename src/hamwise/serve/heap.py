"""Giving memory back: glibc would keep for ever what one large message needed."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8


def share_between_threads() -> None:
    """A thread's own heap would never be trimmed at its end."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
