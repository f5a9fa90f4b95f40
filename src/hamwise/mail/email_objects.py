"""The standard library's message objects as raw mail again.

Its own generator refolds headers, adds boundaries and raises on much real mail.
"""

import copy
from email import errors
from email.message import Message
from typing import Any


def as_bytes(message: object) -> bytes:
    if not isinstance(message, Message):
        raise TypeError(
            "a message is bytes (raw mail), str (plain text), a mapping (named fields) or an "
            f"email.message.Message, not {type(message).__name__}"
        )
    written: list[bytes] = []
    pending: list[Message | bytes] = [message]
    while pending:
        item = pending.pop()
        if isinstance(item, bytes):
            written.append(item)
        else:
            pending += reversed(_pieces(item, len(written)))
    return b"".join(written)


def _pieces(message: Message, serial: int) -> list[Message | bytes]:
    defects = {type(defect) for defect in message.defects}
    fields = [
        # A parsed header is still its raw text. One set in Python has yet to be encoded.
        f"{name}: {value}\n" if type(value) is str else message.policy.fold(name, value)
        for name, value in message.raw_items()
    ]
    if envelope := message.get_unixfrom():
        fields.insert(0, envelope + "\n")
    payload = _payload(message)
    is_divided = isinstance(payload, list) and message.get_content_maintype() == "multipart"
    boundary = message.get_boundary() if is_divided else ""
    if boundary is None:
        boundary = f"=_part_{serial}_="
        fields = [
            f'{line[:-1]}; boundary="{boundary}"\n'
            if line.lower().startswith("content-type:")
            else line
            for line in fields
        ]
    if errors.MissingHeaderBodySeparatorDefect not in defects:
        fields.append("\n")
    pieces: list[Message | bytes] = [_encoded("".join(fields))]

    if isinstance(payload, str):
        return [*pieces, _encoded(payload, message.get_content_charset() or "utf-8")]
    if not is_divided:
        return [*pieces, *payload] if isinstance(payload, list) else [*pieces, payload]
    if message.preamble is not None:
        pieces.append(_encoded(message.preamble + "\n"))
    for number, part in enumerate(payload):
        pieces += [_encoded("\n" * bool(number) + f"--{boundary}\n"), part]
    if errors.CloseBoundaryNotFoundDefect not in defects:
        pieces.append(_encoded(f"\n--{boundary}--\n{message.epilogue or ''}"))
    return pieces


def _payload(message: Message) -> Any:
    """The parts, or the body exactly as it was parsed."""
    # `get_payload` decodes by these two headers, so it is asked of a copy without them.
    bare = copy.copy(message)
    del bare["content-type"], bare["content-transfer-encoding"]
    try:
        payload = bare.get_payload() or ""
    except UnicodeEncodeError as error:
        # Early releases of Python 3.11 refuse text that mixes characters with undecoded bytes.
        return error.object
    if isinstance(payload, str) and "\ufffd" in payload:
        # Either the text has this character, or it was put in place of each 8-bit byte.
        data = bare.get_payload(decode=True)
        if isinstance(data, bytes) and data.decode("ascii", "replace") == payload:
            return data
    return payload


def _encoded(text: str, charset: str = "utf-8") -> bytes:
    # Parsed from bytes it is ASCII and escapes; parsed from a str it has real characters.
    for codec in "ascii", charset:
        try:
            return text.encode(codec, "surrogateescape")
        except (ValueError, LookupError):
            continue
    return text.encode(errors="replace")
