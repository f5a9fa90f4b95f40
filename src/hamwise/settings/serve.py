"""The [serve] table."""

from dataclasses import dataclass

from hamwise.errors import InputError

DEFAULT_ADDRESSES = {
    "milter": "127.0.0.1:7830",
    "spamd": "127.0.0.1:783",
    "rspamd": "127.0.0.1:11333",
    "http": "127.0.0.1:7880",
}
FIXED_AT_START = (*DEFAULT_ADDRESSES, "workers", "socket_group", "max_connections")
"""The keys that a reload cannot change."""


@dataclass(frozen=True, slots=True)
class ServeSettings:
    milter: str | None = None
    spamd: str | None = None
    rspamd: str | None = None
    http: str | None = None
    workers: int | None = None
    allow_tell: bool = False
    reject_cutoff: float | None = None
    beside: bool = False
    log_messages: bool = True
    socket_group: str | None = None
    http_hosts: tuple[str, ...] = ()
    max_message_mb: int = 100
    max_connections: int = 1000
    idle_seconds: int = 30
    frozen_seconds: int = 30

    def __post_init__(self) -> None:
        for key, most in (
            ("workers", 256),
            ("max_message_mb", 100),
            ("max_connections", 100_000),
            ("idle_seconds", 86_400),
            ("frozen_seconds", 86_400),
        ):
            value = getattr(self, key)
            if value is not None and not 1 <= value <= most:
                raise InputError(f"serve.{key} is {value}; it must be from 1 to {most:,}")
        if self.reject_cutoff is not None and not 0.5 < self.reject_cutoff <= 1:
            raise InputError(
                f"serve.reject_cutoff is {self.reject_cutoff:g}; it must be above 0.5 and at most 1"
            )

    @property
    def max_message_bytes(self) -> int:
        return self.max_message_mb * 2**20
