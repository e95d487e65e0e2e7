"""Tool arguments as models send them: repaired where nothing can be lost, else refused by field.

A refusal names the field and the type that arrived. It never repeats a value.
"""

import json
import math
import operator
import re
from collections.abc import Mapping
from typing import Any, NoReturn

from brabo_core.errors import Refusal
from brabo_core.text import shorten

Schema = Mapping[str, Any]

MAX_DEPTH = 32
WHOLE = "$"
_EXACT_FLOAT_LIMIT = 2**53
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_TYPE_OF: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_EXPECTED = {
    "object": 'a JSON object, such as {"key": "value"}',
    "array": 'a JSON array, such as ["item 1", "item 2"]',
    "string": 'a string, such as "text"',
    "integer": "an integer, such as 3",
    "number": "a number, such as 2.5",
    "boolean": "true or false",
    "null": "null",
}
_BOUNDS = {  # keyword: the types that it binds, whether a size keeps to it, and its wording
    "minimum": ((int, float), operator.ge, "be at least {}"),
    "maximum": ((int, float), operator.le, "be at most {}"),
    "exclusiveMinimum": ((int, float), operator.gt, "be more than {}"),
    "exclusiveMaximum": ((int, float), operator.lt, "be less than {}"),
    "minLength": ((str,), operator.ge, "have at least {} characters"),
    "maxLength": ((str,), operator.le, "have at most {} characters"),
    "minItems": ((list,), operator.ge, "have at least {} items"),
    "maxItems": ((list,), operator.le, "have at most {} items"),
}


class ArgumentError(Refusal):
    def __init__(self, field: str, message: str) -> None:
        super().__init__("invalid_arguments", message)
        self.field = field
        """A path such as `items[2].title`, or `$` for the arguments as a whole."""


def coerce_arguments(raw: str | Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """The arguments as the JSON Schema declares them, or `ArgumentError`."""
    value = _parse_whole(raw) if isinstance(raw, str) else dict(raw)
    _check_depth(value, WHOLE)
    fitted: dict[str, Any] = _Fitter(schema, repair=True).fit(value, schema, "")
    return fitted


def fits(value: object, schema: Schema) -> bool:
    """Whether the value is valid as it stands."""
    try:
        _Fitter(schema, repair=False).fit(value, schema, "")
    except ArgumentError:
        return False
    return True


def _parse_whole(raw: str) -> dict[str, Any]:
    text = raw.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    try:
        value = _parse(text or "null")
        if isinstance(value, str):
            value = _parse(value)
    except ValueError as error:
        raise ArgumentError(WHOLE, f"The arguments are not valid JSON: {error}. Send one JSON object.") from None
    if value is None or isinstance(value, dict):
        return value or {}
    raise ArgumentError(WHOLE, f"The arguments arrived as {_type_of(value)}; send {_EXPECTED['object']}.")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and any(members[key] != value for key, value in pairs):
        raise ValueError("a key is repeated with different values")
    return members


# Not strict: a raw newline or tab inside a string has one reading.
_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_unambiguous)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError(f"nested deeper than {MAX_DEPTH} levels") from None


def _check_depth(value: object, field: str, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise ArgumentError(field, f"The arguments are nested deeper than {MAX_DEPTH} levels.")
        for member in value.values() if isinstance(value, dict) else value:
            _check_depth(member, field, depth + 1)


def _type_of(value: object) -> str:
    return _TYPE_OF.get(type(value), type(value).__name__)


def _is(value: object, types: list[str]) -> bool:
    kind = _type_of(value)
    return kind in types or (kind == "integer" and "number" in types)


def _refuse(path: str, problem: str) -> NoReturn:
    raise ArgumentError(path or WHOLE, f"Field `{path}` {problem}" if path else f"The call {problem}")


def _names(keys: Any) -> str:
    return shorten(", ".join(f"`{shorten(key, 40)}`" for key in keys), 600) or "none"


class _Fitter:
    def __init__(self, root: Schema, *, repair: bool) -> None:
        self._root = root
        self._repair = repair
        self._as_it_stands = _Fitter(root, repair=False) if repair else self
        self._tried: dict[tuple[int, int, str], tuple[Any, Any]] = {}

    def fit(self, value: Any, schema: Schema | bool, path: str) -> Any:
        if isinstance(schema, bool):
            return value if schema else _refuse(path, "is not allowed.")
        if "$ref" in schema:
            value = self.fit(value, self._resolve(schema["$ref"]), path)
        for part in schema.get("allOf", ()):
            value = self.fit(value, part, path)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            value = self._fit_any(value, options, path)
        if declared := schema.get("type"):
            value = self._fit_type(value, [declared] if isinstance(declared, str) else declared, path)
        if isinstance(value, dict):
            value = self._fit_members(value, schema, path)
        elif isinstance(value, list):
            leading, rest = schema.get("prefixItems", ()), schema.get("items", True)
            if isinstance(rest, list):  # the spelling of `prefixItems` before draft 2020
                leading, rest = rest, True
            value = [
                self.fit(item, leading[at] if at < len(leading) else rest, f"{path}[{at}]")
                for at, item in enumerate(value)
            ]
        _check_constraints(value, schema, path)
        return value

    def _resolve(self, reference: str) -> Schema:
        target: Any = self._root
        for part in reference.split("/")[1:]:
            part = part.replace("~1", "/").replace("~0", "~")
            target = target[int(part) if isinstance(target, list) else part]
        return target  # type: ignore[no-any-return]

    def _fit_any(self, value: Any, options: list[Schema], path: str) -> Any:
        """Remembered, or a recursive union would cost twice as much with each level."""
        key = id(value), id(options), path
        if key not in self._tried:
            self._tried[key] = value, self._first_fit(value, options, path)  # holding the value keeps its id its own
        if isinstance(fitted := self._tried[key][1], ArgumentError):
            raise fitted
        return fitted

    def _first_fit(self, value: Any, options: list[Schema], path: str) -> Any:
        """A value that already fits one option is never repaired into another. If none fits, the deepest error."""
        errors: list[ArgumentError] = []
        for fitter in (self._as_it_stands, self) if self._repair else (self,):
            errors.clear()
            for option in options:
                try:
                    return fitter.fit(value, option, path)
                except ArgumentError as error:
                    errors.append(error)
        return max(errors, key=lambda error: len(error.field))

    def _fit_type(self, value: Any, types: list[str], path: str) -> Any:
        if _is(value, types):
            return value
        if self._repair:
            read = value
            if isinstance(value, str):
                try:
                    read = _parse(value.lower() if value.lower() in ("true", "false") else value)
                except ValueError:
                    read = value
                _check_depth(read, path, path.count(".") + path.count("[") + 2)
            if isinstance(read, float) and read.is_integer() and abs(read) < _EXACT_FLOAT_LIMIT:
                read = int(read)
            if _is(read, types):
                return read
        expected = " or ".join(_EXPECTED.get(kind, kind) for kind in types)
        _refuse(path, f"arrived as {_type_of(value)}; send {expected}.")

    def _fit_members(self, value: dict[str, Any], schema: Schema, path: str) -> dict[str, Any]:
        properties, required = schema.get("properties", {}), schema.get("required", ())
        others = True if "patternProperties" in schema else schema.get("additionalProperties", True)
        prefix = f"{path}." if path else ""
        for name in required:
            if name not in value:
                _refuse(prefix + name, f"is required. Received: {_names(value)}.")
        fitted = {}
        for name, member in value.items():
            if name not in properties and others is False:
                _refuse(prefix + shorten(name, 40), f"does not exist. Fields: {_names(properties)}.")
            try:
                fitted[name] = self.fit(member, properties.get(name, others), prefix + name)
            except ArgumentError:
                # A null where an optional field takes none means "not given".
                if member is not None or name in required or name not in properties:
                    raise
        return fitted


def _check_constraints(value: Any, schema: Schema, path: str) -> None:
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices is not None and not any(
        value == choice and isinstance(value, bool) == isinstance(choice, bool) for choice in choices
    ):
        _refuse(path, f"must be one of {shorten(json.dumps(choices, ensure_ascii=False), 600)}.")
    for keyword, bound in schema.items():
        if keyword in _BOUNDS and type(value) in _BOUNDS[keyword][0] and not isinstance(bound, bool):
            _, keeps, wording = _BOUNDS[keyword]
            if not keeps(len(value) if isinstance(value, str | list) else value, bound):
                _refuse(path, f"must {wording.format(bound)}.")
    if isinstance(value, str) and "pattern" in schema and not _matches(schema["pattern"], value):
        _refuse(path, f"must match the pattern {schema['pattern']}.")


def _matches(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:  # ECMAScript syntax that Python lacks: the tool's own check decides
        return True
