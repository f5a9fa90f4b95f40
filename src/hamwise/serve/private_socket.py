"""The daemon's side of the owner-only socket. An empty reply leaves the work to the client."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hamwise.client import operations, wire
from hamwise.serve.connections import Answer, PeerError, Reply
from hamwise.serve.service import Service

_ROOM_FOR_SETTINGS = 10_000_000


class Identity(NamedTuple):
    """What a client may ask about the daemon itself."""

    fingerprint: bytes
    pid: int
    listeners: dict[str, str]


class PrivateDialogue:
    held_bytes = 0

    def __init__(self, service: Service, identity: Callable[[], Identity]) -> None:
        """A reload changes the identity, and a command may keep its connection for long."""
        self._service, self._identity = service, identity

    def cut(self) -> None:
        """The command does the work itself."""

    def take(self, buffer: bytearray, *, ended: bool) -> Reply | Answer | None:
        end = wire.SIZE_BYTES + int.from_bytes(buffer[: wire.SIZE_BYTES])
        if end > self._service.settings.max_message_bytes + _ROOM_FOR_SETTINGS:
            raise PeerError
        if len(buffer) < end:
            return None
        try:
            fingerprint, operation, *arguments = wire.unpack(buffer[wire.SIZE_BYTES : end])
        except wire.BAD_FRAME as error:
            raise PeerError from error
        del buffer[:end]
        identity = self._identity()
        matches = fingerprint == identity.fingerprint
        if operation == "describe":
            return Reply(wire.pack([matches, identity.pid, identity.listeners]))
        return self._answer(operation, arguments) if matches else Reply(wire.pack([]))

    async def _answer(self, operation: str, arguments: list[Any]) -> Reply:
        try:
            return Reply(wire.pack(await self._perform(operation, arguments)))
        except Exception as error:
            self._service.failed("a command was left to do its own work", error)
            return Reply(wire.pack([]))

    async def _perform(self, operation: str, arguments: list[Any]) -> list[object]:
        service = self._service
        match operation, arguments:
            case "classify", [message, user, threshold, seen_by]:
                verdict = await service.classify(
                    message, "private", user, threshold, seen_by=seen_by
                )
                return operations.quick_verdict(service.filter, verdict, threshold, user)
            case "learn", [message, user, label, origin]:
                return [await service.learn(message, label, user, origin)]
        return await service.read(operations.OPERATIONS[operation], service.filter, *arguments)
