"""The kinds of value that a spec may hold. Areas describe their tables with these."""

from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple, Union

from hwcheck.errors import InputError
from hwcheck.text import shorten, suggestion

MAX_ITEMS = 1000


class Field:
    """One kind of value. `about` is its line in the reference."""

    kind = ""
    types: Tuple[type, ...] = ()

    def __init__(self, about: str = "") -> None:
        self.about = about

    def validate(self, value: Any, where: str) -> None:
        # Exact types, because True is an int.
        if type(value) not in self.types:
            raise InputError(f"{where} must be {self.kind}, not {_shown(value)}")
        self._validate_content(value, where)

    def _validate_content(self, value: Any, where: str) -> None:
        """Raises InputError for a wrong value of the right type."""


class Flag(Field):
    kind = "true or false"
    types = (bool,)


class Text(Field):
    """`parse` raises ValueError, with the reason, for text that it refuses."""

    kind = "text"
    types = (str,)

    def __init__(
        self,
        about: str = "",
        parse: Optional[Callable[[str], object]] = None,
        may_be_empty: bool = False,
    ) -> None:
        super().__init__(about)
        self.parse = parse
        self.may_be_empty = may_be_empty

    def _validate_content(self, value: str, where: str) -> None:
        if "\0" in value:
            raise InputError(f"{where} holds a NUL character")
        if not (value.strip() or self.may_be_empty):
            raise InputError(f"{where} is empty")
        try:
            if self.parse:
                self.parse(value)
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None


class OneOf(Field):
    types = (str,)

    def __init__(self, choices: Sequence[str], about: str = "") -> None:
        super().__init__(about)
        self.choices = choices
        self.kind = "one of " + ", ".join(choices)

    def _validate_content(self, value: str, where: str) -> None:
        if value not in self.choices:
            raise InputError(f"{where}: unknown {_shown(value)}{suggestion(value, self.choices)}")


class Number(Field):
    kind = "a number"
    types: Tuple[type, ...] = (int, float)

    def __init__(self, about: str = "", minimum: float = 0, maximum: float = 2**63) -> None:
        super().__init__(about)
        self.minimum = minimum
        self.maximum = maximum

    def _validate_content(self, value: float, where: str) -> None:
        if not value >= self.minimum:  # also refuses nan
            raise InputError(f"{where} must be at least {self.minimum}, not {_shown(value)}")
        if value > self.maximum:
            raise InputError(f"{where} must be at most {self.maximum}, not {_shown(value)}")


class Integer(Number):
    kind = "a whole number"
    types = (int,)


class ListOf(Field):
    types = (list,)

    def __init__(self, item: Field, about: str = "", may_be_empty: bool = True) -> None:
        super().__init__(about)
        self.item = item
        self.may_be_empty = may_be_empty
        self.kind = "a list of tables, each headed [[...]]" if item.types == (dict,) else "a list"

    def _validate_content(self, value: List[Any], where: str) -> None:
        if not (value or self.may_be_empty):
            raise InputError(f"{where} is empty")
        _limit_length(value, where)
        for number, item in enumerate(value, 1):
            self.item.validate(item, f"{where}[{number}]")


class MapOf(Field):
    """A table whose keys are the user's own."""

    kind = "a table"
    types = (dict,)

    def __init__(self, item: Field, about: str = "") -> None:
        super().__init__(about)
        self.item = item

    def _validate_content(self, value: Dict[str, Any], where: str) -> None:
        _limit_length(value, where)
        for key, item in value.items():
            Text().validate(key, f"a key of {where}")
            self.item.validate(item, f"{where}.{shorten(key, 60)}")


class Table(Field):
    """A table whose keys are ours."""

    kind = "a table"
    types = (dict,)

    def __init__(
        self, fields: Dict[str, Field], about: str = "", required: Sequence[str] = ()
    ) -> None:
        super().__init__(about)
        self.fields = fields
        self.required = required

    def _validate_content(self, value: Dict[str, Any], where: str) -> None:
        for key, item in value.items():
            if key not in self.fields:
                hint = suggestion(key, self.fields) or "; it takes no keys"
                raise InputError(f"unknown key {_shown(key)} in {where}{hint}")
            self.fields[key].validate(item, f"{where}.{key}")
        for key in self.required:
            if key not in value:
                raise InputError(f"{where} needs the key '{key}'")


class Bounded(Table):
    """A table that also takes `min` and `max`."""

    def __init__(self, fields: Dict[str, Field], required: Sequence[str] = ()) -> None:
        limits = {
            key: Number(f"A {side} value fails", -1e300, 1e300)
            for key, side in (("min", "lower"), ("max", "higher"))
        }
        super().__init__({**fields, **limits}, required=required)

    def _validate_content(self, value: Dict[str, Any], where: str) -> None:
        super()._validate_content(value, where)
        if value.get("min", -1e300) > value.get("max", 1e300):
            raise InputError(f"{where}: min is above max")


def _limit_length(value: Union[List[Any], Dict[str, Any]], where: str) -> None:
    if len(value) > MAX_ITEMS:
        raise InputError(f"{where} has {len(value)} entries; the limit is {MAX_ITEMS}")


def _shown(value: Any) -> str:
    if isinstance(value, (dict, list)):
        return "a table" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and abs(value) > 2**64:
        return "such a long number"
    if isinstance(value, str):
        return f"'{shorten(value, 60)}'"
    return str(value).lower()
