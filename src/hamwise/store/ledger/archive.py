"""The export format: JSON Lines between an opening line and a closing one."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO

from hamwise.errors import InputError
from hamwise.mail import Reading
from hamwise.store.ledger.categories import checked_category
from hamwise.store.ledger.packing import for_row, unpack
from hamwise.store.ledger.records import CorrespondentRow, LessonRow
from hamwise.store.users import checked_user

_NAME = "hamwise-export"
_VERSION = 2
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_YEARS = range(1970, 3000)
_NO_EXPORT = (
    "this is not a hamwise export, which is JSON Lines in UTF-8. If it was compressed or saved "
    "as UTF-16, reverse that first; mail is learned with `hamwise train`"
)


def write(
    rows: Iterable[LessonRow], correspondents: Iterable[CorrespondentRow], file: BinaryIO
) -> int:
    """Returns the number of lessons, not counting markers."""
    lessons = 0
    _write_line(file, {"format": _NAME, "version": _VERSION})
    for lesson in rows:
        record: dict[str, object] = {
            "id": lesson.identity,
            "user": lesson.user,
            "label": lesson.label or "forgotten",
            "time": datetime.fromtimestamp(lesson.time, UTC).isoformat(),
        }
        if lesson.packed:
            lessons += 1
            fields = {name: text for name, text in unpack(lesson.packed)._asdict().items() if text}
            record |= {"inferred": lesson.inferred, "origin": lesson.origin, "reading": fields}
        if lesson.category is not None:
            record["category"] = lesson.category
        _write_line(file, record)
    for user, digest, is_own, time in correspondents:
        when = datetime.fromtimestamp(time, UTC).isoformat()
        _write_line(file, {"correspondent": digest, "user": user, "own": is_own, "time": when})
    _write_line(file, {"end": True})
    return lessons


def _write_line(file: BinaryIO, record: dict[str, object]) -> None:
    # ASCII, so that no control character in mail can reach a terminal through `export -`.
    file.write(json.dumps(record).encode() + b"\n")


def read(lines: Iterable[str], name: str, as_user: str) -> Iterator[LessonRow | CorrespondentRow]:
    """Raises InputError at the first bad line, or at the end if the file was cut short."""
    users: set[str] = set()
    opened = closed = False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if not opened or "format" in record:
                _check_opening(record)
                if opened and not closed:
                    raise ValueError("a second export begins, and the one before was cut short")
                opened, closed = True, False
            elif "end" in record:
                closed = True
            else:
                row = _correspondent(record) if "correspondent" in record else _lesson(record)
                users.add(row.user)
                if as_user and len(users) > 1:
                    raise InputError("it holds several users' lessons, so import it with no user")
                yield row._replace(user=as_user or row.user)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            cause = _cause(error) if opened or isinstance(error, InputError) else _NO_EXPORT
            raise InputError(f"{name}, line {number}: {cause}. Nothing was imported.") from error
    if not closed:
        raise InputError(
            f'{name} is empty or was cut short: it lacks the closing line {{"end": true}}. '
            "Nothing was imported. Export it again, or add that line to import what is there."
        )


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON from column {error.pos + 1}, so it was edited or cut short"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _check_opening(record: Any) -> None:
    if record["format"] != _NAME:
        raise ValueError(f"format is not {_NAME}")
    if record["version"] > _VERSION:
        raise InputError(
            f"a newer hamwise wrote this (version {record['version']}; this one reads up to "
            f"{_VERSION}), so upgrade first"
        )


def _hash(record: Any, key: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", digits := _text(record[key], key)):
        raise ValueError(f"{key} is not 32 hexadecimal digits")
    return digits


def _user_and_time(record: Any) -> tuple[str, int]:
    moment = datetime.fromisoformat(record["time"])
    if moment.year not in _YEARS:
        raise ValueError(f"time is not between the years {_YEARS.start} and {_YEARS.stop}")
    return checked_user(record.get("user", "")), int(moment.timestamp())


def _correspondent(record: Any) -> CorrespondentRow:
    if not isinstance(is_own := record.get("own", False), bool):
        raise TypeError("own is not true or false")
    user, time = _user_and_time(record)
    return CorrespondentRow(user, _hash(record, "correspondent"), is_own, time)


def _lesson(record: Any) -> LessonRow:
    identity, label = _hash(record, "id"), record["label"]
    user, time = _user_and_time(record)
    if label == "forgotten":
        return LessonRow(user, identity, None, False, time, "")
    if label not in ("spam", "ham"):
        raise ValueError('label is not "spam", "ham" or "forgotten"')
    for key, value in record["reading"].items():
        if key not in Reading._fields:
            raise ValueError(f"reading has the unknown key {key!r:.40}")
        _text(value, key)
    reading = Reading(**{"kind": ""} | record["reading"])
    if reading.kind not in ("mail", "text", "fields"):
        raise ValueError('kind is not "mail", "text" or "fields"')
    if not isinstance(inferred := record.get("inferred", False), bool):
        raise TypeError("inferred is not true or false")
    origin = _text(record.get("origin", ""), "origin")
    category = checked_category(record.get("category"), label)
    return LessonRow(user, identity, label, inferred, time, origin, *for_row(reading), category)


def _text(value: object, key: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{key} is not text")
    if "\0" in value or (not value.isascii() and _UNSTORABLE.search(value)):
        raise ValueError(f"{key} holds NUL or is not valid Unicode")
    return value
