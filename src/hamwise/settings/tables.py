"""From a TOML table to a dataclass, naming each unknown key and bad value."""

from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from hamwise.errors import InputError

T = TypeVar("T")

_IN_WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


def build(kind: type[T], table: dict[str, object], prefix: str = "") -> T:
    """A field may be text, a number, a flag, a dataclass, a tuple or dict of those, or optional."""
    known = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    for key in table:
        if key not in known:
            close = get_close_matches(key, known, 1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {prefix}{key}; {hint}")
    for key, field in known.items():
        if key not in table and field.default is field.default_factory is MISSING:
            raise InputError(f"{prefix}{key} is missing")
    return kind(**{key: _value(known[key].type, table[key], prefix + key) for key in table})


def _value(kind: Any, given: object, name: str) -> object:
    if get_origin(kind) is UnionType:
        [kind] = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is tuple:
        each = get_args(kind)[0]
        if isinstance(given, list):
            return tuple(_value(each, item, name) for item in given)
        wanted = f"tables, each headed [[{name}]]" if is_dataclass(each) else "a list in [ ]"
    elif get_origin(kind) is dict:
        if isinstance(given, dict) and all(isinstance(table, dict) for table in given.values()):
            return {key: _named(get_args(kind)[1], given[key], name, key) for key in given}
        wanted = f'tables, each headed [{name}."NAME"]'
    elif isinstance(kind, type) and is_dataclass(kind):
        if isinstance(given, dict):
            return build(kind, given, f"{name}.")
        wanted = f"a table headed [{name}]"
    elif type(given) is kind:
        return given
    elif kind is float and type(given) is int:
        return float(given)
    else:
        wanted = _IN_WORDS[kind]
    raise InputError(f"{name} must be {wanted}")


def _named(kind: type[T], table: dict[str, object], group: str, name: str) -> T:
    # TOML reads the dots of a name without quotes as tables within tables.
    if any(isinstance(value, dict) for value in table.values()):
        raise InputError(f'a name with dots needs quotes, as in [{group}."example.org"]')
    try:
        return build(kind, table)
    except InputError as error:
        raise InputError(f'in [{group}."{name}"], {error}') from error
