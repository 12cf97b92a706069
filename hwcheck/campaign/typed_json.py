"""Builds NamedTuples from JSON, and holds each value to its annotation."""

import json
from typing import Any, Type, TypeVar, Union

_MAX_NUMBER = 1e30
T = TypeVar("T")


class Mismatch(ValueError):
    """Its argument is the dotted place at which a value is missing or of the wrong type."""


def build(kind: Any, value: Any, where: str = "") -> Any:
    """Returns the value as a `kind`: a NamedTuple, List, Dict, Optional, Union or plain type."""
    if type(value) is kind and (kind not in (int, float) or abs(value) < _MAX_NUMBER):
        return value
    arguments = getattr(kind, "__args__", None) or []
    if getattr(kind, "__origin__", None) is Union:
        own = [each for each in arguments if each is type(value)]
        return build((own or arguments)[0], value, where)
    if hasattr(kind, "_fields") and isinstance(value, dict):
        names = (name for name in kind._fields if name in value or name not in kind._field_defaults)
        types = kind.__annotations__
        return kind(**{n: build(types[n], value.get(n, ...), f"{where}.{n}") for n in names})
    if len(arguments) == 1 and isinstance(value, list):
        return [build(arguments[0], item, where) for item in value]
    if len(arguments) == 2 and isinstance(value, dict):
        return {key: build(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    is_number = isinstance(value, (int, float))
    has_type = kind is Any or type(value) is kind or (kind is float and is_number)
    if has_type and (not is_number or abs(value) < _MAX_NUMBER):
        return value
    raise Mismatch(where[1:])


def plain(value: Any) -> Any:
    """Returns the value with a dict for each NamedTuple, as `build` takes it."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    return list(map(plain, value)) if isinstance(value, (list, tuple)) else value


def load(kind: Type[T], path: str) -> T:
    """Returns what a file of our own holds. Raises OSError or ValueError."""
    with open(path, "rb") as file:
        loaded: T = build(kind, json.load(file))
    return loaded
