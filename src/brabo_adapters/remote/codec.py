"""The ports' values and errors as JSON, by their type hints."""

import base64
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from cattrs import BaseConverter
from cattrs.preconf.orjson import make_converter

from brabo_adapters.remote.roots import Roots
from brabo_core.errors import BraboError, InfraError


class Codec:
    def __init__(self, roots: Roots | None = None) -> None:
        # Without detailed validation, a path's refusal is raised as it is.
        self._converter = converter = make_converter(detailed_validation=False)
        converter.register_unstructure_hook(bytes, lambda data: base64.b64encode(data).decode())
        converter.register_structure_hook(bytes, lambda text, _: base64.b64decode(text, validate=True))
        converter.register_structure_hook(type(None), lambda *_: None)
        converter.register_structure_hook_factory(_is_sequence, _as_list)
        if roots:
            converter.register_unstructure_hook(Path, roots.encode)
            converter.register_structure_hook(Path, lambda value, _: roots.decode(value))

    def encode(self, value: object, hint: Any) -> Any:
        return self._converter.unstructure(value, hint)

    def decode(self, value: object, hint: Any) -> Any:
        try:
            return self._converter.structure(value, hint)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise misunderstood() from error


def _is_sequence(hint: Any) -> bool:
    origin: object = get_origin(hint)
    return origin is Sequence


def _as_list(hint: Any, converter: BaseConverter) -> Callable[[Any, Any], list[Any]]:
    (member,) = get_args(hint)
    structure = converter.get_structure_hook(member)
    return lambda values, _: [structure(value, member) for value in values]


def misunderstood() -> InfraError:
    return InfraError("runner_protocol", "The host and the runner misunderstood each other; run one Brabo on both.")


def encode_error(error: BraboError) -> dict[str, Any]:
    classes = [_name(each) for each in type(error).__mro__ if issubclass(each, BraboError)]
    return {"classes": classes, "code": str(error.code), "message": error.message}


def decode_error(value: Any) -> BraboError:
    """As the nearest of its classes that is loaded here and is made of a code and a message. Nothing is imported."""
    known = {_name(each): each for each in _plain_errors(BraboError)}
    match value:
        case {"classes": [*names], "code": str(code), "message": str(message)}:
            return next((known[name] for name in map(str, names) if name in known), InfraError)(code, message)
    return misunderstood()


def _plain_errors(base: type[BraboError]) -> Iterator[type[BraboError]]:
    # The application's own classes steer its work, and no adapter raises them.
    if base.__init__ is BraboError.__init__ and not base.__module__.startswith("brabo_app."):
        yield base
        for subclass in base.__subclasses__():
            yield from _plain_errors(subclass)


def _name(error: type) -> str:
    return f"{error.__module__}.{error.__qualname__}"
